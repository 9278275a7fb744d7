package dev.tungsten.spark.sql.input;

import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.execution.vectorized.OnHeapColumnVector;
import org.apache.spark.sql.execution.vectorized.WritableColumnVector;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;

/** Writes a column of strings or binary values. An entry of a small dictionary is decoded once for each batch. */
final class BytesColumnWriter implements ColumnWriter {
    private static final int CACHED_ENTRIES = 256;
    private static final int NULL = -1;

    private final int ordinal;
    private final boolean binary;
    private final int field;
    /** For each selected row: the value's length or {@link #NULL}, and its bytes if they fit a word. */
    private int[] lengths = new int[0];

    private long[] words = new long[0];
    /** The same for the dictionary's first entries, of which those that are not null here have been decoded. */
    private final UTF8String[] entries = new UTF8String[CACHED_ENTRIES];

    private final long[] entryWords = new long[CACHED_ENTRIES];
    private ColumnVector vector;
    /** Each row's entry in the dictionary. It is null if the vector has no dictionary. */
    private ColumnVector ids;
    /** The vector, if all its values lie in one array. Reading them there saves making an object for each. */
    private OnHeapColumnVector flat;

    private byte[] flatBytes;

    BytesColumnWriter(BoundReference column, int field) {
        this.field = field;
        ordinal = column.ordinal();
        binary = column.dataType() instanceof BinaryType;
    }

    @Override
    public void load(ColumnarBatch batch, int[] selected, int count, long[] sizes) {
        vector = batch.column(ordinal);
        boolean encoded = vector instanceof WritableColumnVector && ((WritableColumnVector) vector).hasDictionary();
        ids = encoded ? ((WritableColumnVector) vector).getDictionaryIds() : null;
        flat = !encoded && vector instanceof OnHeapColumnVector ? (OnHeapColumnVector) vector : null;
        flatBytes = flat == null ? null : flat.arrayData().getByteBuffer(0, 0).array();
        Arrays.fill(entries, null);
        if (lengths.length < count) {
            lengths = new int[selected.length];
            words = new long[selected.length];
        }
        boolean hasNulls = ColumnWriter.mayHaveNulls(vector);
        for (int i = 0; i < count; i++) {
            int at = selected[i];
            if (hasNulls && vector.isNullAt(at)) {
                lengths[i] = NULL;
                continue;
            }
            int entry = cachedEntry(at);
            if (entry >= 0) {
                lengths[i] = entries[entry].numBytes();
                words[i] = entryWords[entry];
            } else if (flat != null) {
                lengths[i] = flat.getArrayLength(at);
                words[i] = asWord(flatBytes, flatOffset(at), lengths[i]);
            } else {
                UTF8String value = decode(at);
                lengths[i] = value.numBytes();
                words[i] = asWord(value);
            }
            sizes[i] += RowBuffer.padded(lengths[i]);
        }
    }

    @Override
    public void write(int[] selected, int first, RowBuffer rows) {
        int slot = rows.slot(field);
        for (int row = 0, count = rows.rows; row < count; row++) {
            int length = lengths[first + row];
            if (length == NULL) {
                rows.putNull(row, field);
            } else if (length < Long.BYTES) {
                rows.putShort(row, slot, words[first + row], length);
            } else {
                int at = selected[first + row];
                int entry = cachedEntry(at);
                if (entry >= 0) {
                    rows.putLong(row, slot, entries[entry].getBaseObject(), entries[entry].getBaseOffset(), length);
                } else if (flat != null) {
                    rows.putLong(row, slot, flatBytes, flatOffset(at), length);
                } else {
                    UTF8String value = decode(at);
                    rows.putLong(row, slot, value.getBaseObject(), value.getBaseOffset(), length);
                }
            }
        }
    }

    /** The place of a row's value in {@link #entries}, or -1 if it has none. */
    private int cachedEntry(int at) {
        int entry = ids == null ? CACHED_ENTRIES : ids.getInt(at);
        if (entry >= CACHED_ENTRIES) {
            return -1;
        }
        if (entries[entry] == null) {
            entries[entry] = decode(at);
            entryWords[entry] = asWord(entries[entry]);
        }
        return entry;
    }

    private long flatOffset(int at) {
        return (long) Platform.BYTE_ARRAY_OFFSET + flat.getArrayOffset(at);
    }

    private UTF8String decode(int at) {
        return binary ? UTF8String.fromBytes(vector.getBinary(at)) : vector.getUTF8String(at);
    }

    private static long asWord(UTF8String value) {
        return asWord(value.getBaseObject(), value.getBaseOffset(), value.numBytes());
    }

    /** The bytes of a value that is shorter than a word, with zeros above them. It is 0 for any other. */
    private static long asWord(Object base, long offset, int length) {
        long word = 0;
        for (int i = length < Long.BYTES ? length - 1 : -1; i >= 0; i--) {
            word = word << Byte.SIZE | Byte.toUnsignedLong(Platform.getByte(base, offset + i));
        }
        return word;
    }
}
