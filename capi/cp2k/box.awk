# Prints CP2K's cell and coordinates for some molecules of water: awk -v waters=N -f box.awk
# They fill the sites of a cubic lattice in order, and each is turned by angles of its own.
function hydrogen(sign,    along, across) {
  along = 0.586
  across = sign * 0.757
  printf "  H %.6f %.6f %.6f\n", \
    x + along * sin(tilt) * cos(turn) - across * sin(turn), \
    y + along * sin(tilt) * sin(turn) + across * cos(turn), \
    z + along * cos(tilt)
}

BEGIN {
  spacing = 3.2 # angstroms
  side = 2
  while (side ^ 3 < waters) side++
  printf "&CELL\n  ABC %.1f %.1f %.1f\n&END CELL\n&COORD\n", side * spacing, side * spacing, side * spacing
  for (i = 0; i < waters; i++) {
    x = spacing * (i % side)
    y = spacing * (int(i / side) % side)
    z = spacing * int(i / side / side)
    turn = 2.4 * i
    tilt = 1.1 * i
    printf "  O %.6f %.6f %.6f\n", x, y, z
    hydrogen(1)
    hydrogen(-1)
  }
  print "&END COORD"
}
