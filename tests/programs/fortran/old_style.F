C Fixed form as old programs have it: every sentinel, ENTRY, EQUIVALENCE,
C Cray pointers, Hollerith text and a backslash.
! expect: X ;!  39  45 -45 -51 Y ZA\B
#define CLAUSES MAP(/BLOCK/)
      PROGRAM OLD
      IMPLICIT INTEGER (A-Z)
      COMMON /BLOCK/ A(4), SCALE
      DIMENSION WORK(8), UPPER(4), VIEW(2)
      EQUIVALENCE (WORK(5), UPPER(1))
      POINTER (WHERE, VIEW)
      DATA WORK /1, 2, 3, 4, 4*0/
      F(X) = X * SCALE
      SCALE = 2
C$OMP0TARGET TEAMS DISTRIBUTE
C A comment between the lines.
*$OMP+PARALLEL DO
c$omp&CLAUSES
      DO 10 I = 1, 4                                                    OLD00010
	UPPER(I) = F(WORK(I))
   10 A(I) = WORK(4 +
	1 I) + 1 0
      WHERE = LOC(A(3))
C$ACC KERNELS
      VIEW = -VIEW
C$ACC END KERNELS
      CALL ADD(A)
      CALL TIMES(A, 3)
      WRITE (6, 20) A, 'A\B'
   20 FORMAT (4HX ;!, 4I4, 1X3HY Z, A)
      END
      SUBROUTINE ADD(N)
      DIMENSION N(4)
      K = 1
      GO TO 1
      ENTRY TIMES(N, L)
      K = L
    1 CONTINUE
C$ACC PARALLEL LOOP
      DO 30 I = 1, 4
        IF (K - 1) 21, 21, 22
   21   N(I) = N(I) + 1
        GO TO 30
   22   N(I) = N(I) * K
   30 CONTINUE
      END
