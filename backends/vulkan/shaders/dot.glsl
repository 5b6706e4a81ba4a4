// The dot product of four signed bytes with four others.
#ifdef DOT
// OpSDot, whose last operand says that the bytes are packed.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4450)
int packed_dot(uint a, uint b, spirv_literal int format);
int dot_bytes(uint a, uint b) { return packed_dot(a, b, 0); }
#else
int dot_bytes(uint a, uint b) {
  ivec4 products = unpack_bytes(a, kSignedBytes) * unpack_bytes(b, kSignedBytes);
  return products.x + products.y + products.z + products.w;
}
#endif
