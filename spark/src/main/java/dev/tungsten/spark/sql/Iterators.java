package dev.tungsten.spark.sql;

import dev.tungsten.spark.versions.Scala;
import java.util.Arrays;
import java.util.NoSuchElementException;
import org.apache.spark.sql.catalyst.InternalRow;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/** Iterators that Scala's library has too, but with other signatures in 2.12 than in 2.13. */
final class Iterators {
  private Iterators() {}

  static Iterator<InternalRow> of(InternalRow... rows) {
    return Scala.<InternalRow>seq(Arrays.asList(rows)).iterator();
  }

  /** It leaves {@code second} alone until {@code first} has ended. */
  static Iterator<InternalRow> concat(Iterator<InternalRow> first, Iterator<InternalRow> second) {
    return new AbstractIterator<InternalRow>() {
      private Iterator<InternalRow> current = first;

      @Override
      public boolean hasNext() {
        if (current == first && !first.hasNext()) {
          current = second;
        }
        return current.hasNext();
      }

      @Override
      public InternalRow next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        }
        return current.next();
      }
    };
  }
}
