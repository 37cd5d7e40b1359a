!mod$ v1 sum:4c417b5cab727d8e
!need$ any n omp_lib
module grid
use omp_lib,only:omp_lock_kind
integer(4)::spacing
character(*,1),parameter,private::ferry_directive_0="31204f70656e4d5020206465636c617265207461726765742873706163696e6729"
character(*,1),parameter,private::ferry_directive_1="31204f70656e4d5020706f736974696f6e206465636c61726520746172676574"
contains
function position(cell)
integer(4),value::cell
integer(4)::position
end
end
