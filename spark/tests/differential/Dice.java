package dev.tungsten.spark.differential;

import java.util.List;
import java.util.SplittableRandom;

/** Seeded choices. One seed gives the same settings and jobs on every machine and every Spark. */
final class Dice {
    private final SplittableRandom random;

    Dice(long seed) {
        random = new SplittableRandom(seed);
    }

    /** A number from {@code least} to {@code most}, both included. */
    int between(int least, int most) {
        return random.nextInt(least, most + 1);
    }

    boolean oneIn(int times) {
        return random.nextInt(times) == 0;
    }

    <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    String pick(String... choices) {
        return pick(List.of(choices));
    }

    int pick(int... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
