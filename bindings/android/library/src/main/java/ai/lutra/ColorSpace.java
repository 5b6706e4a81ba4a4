package ai.lutra;

/** What a picture's numbers mean as colours: its primaries and its transfer function. */
public enum ColorSpace {
  SRGB(0, 0),
  LINEAR_SRGB(0, 1),
  BT709(0, 2),
  DISPLAY_P3(1, 0),
  BT2020(2, 2),
  BT2100_HLG(2, 3),
  BT2100_PQ(2, 4);

  final int tags;

  ColorSpace(int primaries, int transfer) {
    tags = primaries * Tags.PRIMARIES + transfer * Tags.TRANSFER;
  }
}
