C Blanks mean nothing, loops share a label, and lines end with CRLF.
! expect: 30 2
      PRO GRAM FIXED
      DIMENSION K(5, 4)
      N SUM = 0
      IFLAG = 1
C$    IFLAG = IFLAG
C$   &  + 1
*$OMP TAR GET PARALLEL DO COL LAPSE(2) NO WAITSHARED(K)
c$omp+ RE DUCTION(+:N SUM)
      DO10J=1,4
	DO 10 I = 1, 5
      IF (I .GT. 3) GO TO 10
      K(I, J) = J
      NSUM = N SUM +
     1  K(I, J)
   10 CONTINUE
C$OMP TASK WAIT
      PRINT 20, NSUM, IFLAG
   20 FORMAT (I2, 1H , I1)
      END
