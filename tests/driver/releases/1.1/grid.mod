!mod$ v1 sum:c03a843f2f57f14d
!need$ any n omp_lib
module grid
use omp_lib,only:omp_lock_kind
integer(4)::spacing
character(*,1),parameter,private::ferry_directive_0="31204f70656e4d5020206465636c617265207461726765742873706163696e6729"
contains
function position(cell)
integer(4),value::cell
integer(4)::position
end
end
