package ai.lutra;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;

/** Reads what jni/records.h wrote. */
final class Records {
  private final ByteBuffer bytes;

  Records(byte[] bytes) {
    this.bytes = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
  }

  long integer() {
    return bytes.getLong();
  }

  double real() {
    return bytes.getDouble();
  }

  String text() {
    byte[] text = new byte[(int) integer()];
    bytes.get(text);
    return new String(text, StandardCharsets.UTF_8);
  }

  long[] integers(int count) {
    long[] numbers = new long[count];
    for (int index = 0; index < count; ++index) {
      numbers[index] = integer();
    }
    return numbers;
  }

  /** Each item follows a one, and a zero ends them. */
  <T> List<T> list(Function<Records, T> item) {
    List<T> items = new ArrayList<>();
    while (integer() != 0) {
      items.add(item.apply(this));
    }
    return Collections.unmodifiableList(items);
  }
}
