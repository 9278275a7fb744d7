package dev.tungsten.spark.read;

import java.util.NoSuchElementException;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import scala.Product2;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Points one row after another into decoded blocks. As with Spark's own reader, a row stays valid through
 * {@link #hasNext} and until {@link #next}.
 */
public final class SqlRows<K, C> extends AbstractIterator<Product2<K, C>> {
    private final RowCursor cursor;
    private final RecordCount records;
    private final TaskContext context;
    private final UnsafeRow row;
    private final Product2<K, C> pair;

    @SuppressWarnings("unchecked")
    private SqlRows(DecodedBlocks blocks, int fields, TaskContext context) {
        cursor = new RowCursor(blocks);
        this.context = context;
        records = blocks.records;
        row = new UnsafeRow(fields);
        // Spark's serializer stores no key, and gives 0 for every one.
        pair = (Product2<K, C>) new Tuple2<>(0, row);
    }

    static <K, C> Iterator<Product2<K, C>> in(DecodedBlocks blocks, int fields, TaskContext context) {
        return new SqlRows<>(blocks, fields, context);
    }

    @Override
    public boolean hasNext() {
        context.killTaskIfInterrupted();
        return cursor.hasMore();
    }

    @Override
    public Product2<K, C> next() {
        readInto(row, cursor);
        records.unreported++;
        return pair;
    }

    /** Points {@code row} at the cursor's next row, and moves past that. */
    public static void readInto(UnsafeRow row, RowCursor cursor) {
        int start = cursor.next + Integer.BYTES;
        int size = start <= cursor.end ? RowCursor.lengthAt(cursor.piece, cursor.next) : -1;
        if (size >= 0 && size <= cursor.end - start) {
            row.pointTo(cursor.piece, (long) Platform.BYTE_ARRAY_OFFSET + start, size);
            cursor.next = start + size;
        } else if (cursor.hasMore()) {
            size = cursor.joinRow();
            row.pointTo(cursor.joined, (long) Platform.BYTE_ARRAY_OFFSET + Integer.BYTES, size);
        } else {
            throw new NoSuchElementException("the shuffle has no more rows");
        }
    }
}
