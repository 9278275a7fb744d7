package dev.tungsten.spark.write;

import java.io.IOException;
import java.io.OutputStream;
import org.apache.spark.unsafe.Platform;

/** Takes a serializer's bytes for one partition at a time, and joins its small writes into few entries of a batch. */
final class PartitionOutput extends OutputStream {
    /** While this is the partition, bytes are dropped. */
    static final int NOWHERE = -1;

    private final Batch batch;
    private final byte[] pending = new byte[4096];
    private int pendingLength;
    private int partition = NOWHERE;

    PartitionOutput(Batch batch) {
        this.batch = batch;
    }

    /** Adds the pending bytes to the batch, and sends those that follow to {@code next}. */
    void switchTo(int next) throws IOException {
        drain();
        partition = next;
    }

    @Override
    public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        if (partition == NOWHERE) {
            return;
        }
        if (length > pending.length - pendingLength) {
            drain();
        }
        if (length <= pending.length) {
            System.arraycopy(bytes, offset, pending, pendingLength, length);
            pendingLength += length;
        } else if (offset < 0 || length > bytes.length - offset) {
            throw new IndexOutOfBoundsException();
        } else {
            batch.add(partition, bytes, (long) Platform.BYTE_ARRAY_OFFSET + offset, length);
        }
    }

    private void drain() throws IOException {
        batch.add(partition, pending, Platform.BYTE_ARRAY_OFFSET, pendingLength);
        pendingLength = 0;
    }
}
