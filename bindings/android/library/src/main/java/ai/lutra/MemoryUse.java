package ai.lutra;

/** What an executor's current plan takes. */
public final class MemoryUse {
  private final long arenaBytes;
  private final long workingBytes;
  private final double work;

  MemoryUse(Records records) {
    arenaBytes = records.integer();
    workingBytes = records.integer();
    work = records.real();
  }

  /** Outputs, other tensors and scratch. */
  public long getArenaBytes() {
    return arenaBytes;
  }

  /** What the budget counts: the arena, less the outputs. */
  public long getWorkingBytes() {
    return workingBytes;
  }

  /** An estimate of the arithmetic, over that of a run with no tiles. */
  public double getWork() {
    return work;
  }
}
