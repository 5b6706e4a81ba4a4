package ai.lutra;

/** A {@link Tensor} or an {@link Image}. */
public abstract class Input {
  Input() {}

  abstract void addTo(Arguments arguments);
}
