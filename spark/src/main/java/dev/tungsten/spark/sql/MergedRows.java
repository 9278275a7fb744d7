package dev.tungsten.spark.sql;

import java.util.Comparator;
import java.util.NoSuchElementException;
import org.apache.spark.sql.catalyst.InternalRow;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/** Two sorted iterators as one. Both reuse their row, so a side is advanced only once its row has been given out. */
final class MergedRows extends AbstractIterator<InternalRow> {
  private final Iterator<InternalRow> left;
  private final Iterator<InternalRow> right;
  private final Comparator<InternalRow> order;
  private InternalRow leftRow;
  private InternalRow rightRow;

  MergedRows(Iterator<InternalRow> left, Iterator<InternalRow> right, Comparator<InternalRow> order) {
    this.left = left;
    this.right = right;
    this.order = order;
  }

  @Override
  public boolean hasNext() {
    if (leftRow == null && left.hasNext()) {
      leftRow = left.next();
    }
    if (rightRow == null && right.hasNext()) {
      rightRow = right.next();
    }
    return leftRow != null || rightRow != null;
  }

  @Override
  public InternalRow next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    InternalRow row;
    if (rightRow == null || leftRow != null && order.compare(leftRow, rightRow) <= 0) {
      row = leftRow;
      leftRow = null;
    } else {
      row = rightRow;
      rightRow = null;
    }
    return row;
  }
}
