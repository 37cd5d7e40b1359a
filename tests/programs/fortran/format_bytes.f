! A Latin-1 byte or a backslash stays one byte, in a FORMAT statement as in a string.
! expect: 176 67 92 39 176 92
! expect: 56 176 177 176 194 176
      program p
      character(80) text
      write (text, 10) "°\"
   10 format('°C\''', a)
      print '(*(i0,:,1x))', (ichar(text(i:i)), i = 1, len_trim(text))
      write (text, 20)
   20 format(1h , '°
     &±°', "Â°")
      n = len_trim(text)
      print '(*(i0,:,1x))', n - 2, ichar(text(2:2)),
     &  (ichar(text(i:i)), i = n - 3, n)
      end
