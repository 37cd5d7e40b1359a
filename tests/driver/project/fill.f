C     Fixed form, with a continued directive.
      SUBROUTINE FILL(A)
      INTEGER A(4), I
C$ACC PARALLEL LOOP
C$ACC& COPYOUT(A)
      DO 10 I = 1, 4
         A(I) = I * I
   10 CONTINUE
      END
