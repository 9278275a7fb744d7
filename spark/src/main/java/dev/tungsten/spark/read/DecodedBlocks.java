package dev.tungsten.spark.read;

import dev.tungsten.spark.config.FetchSettings;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.SerializerManager;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.storage.BlockId;
import org.apache.spark.unsafe.Platform;
import scala.Function2;
import scala.Tuple2;
import scala.collection.Iterator;

/**
 * The decoded bytes of the shuffle blocks that one reader fetches, a piece at a time. They are SQL rows, each after
 * its big-endian length. A piece may start and end inside a row, and stays valid through one more call of
 * {@link #next}.
 */
public final class DecodedBlocks {
    /** What {@link #capture} found. */
    public static final class Captured<T> {
        public final T result;
        /**
         * The decoded bytes of the rows in {@link #result}, or null if unavailable. Read either these or the result.
         */
        public final DecodedBlocks blocks;

        private Captured(T result, DecodedBlocks blocks) {
            this.result = result;
            this.blocks = blocks;
        }
    }

    /** The size of a piece that is copied out of a stream. */
    private static final int COPIED_PIECE = 32 << 10;
    /** The readers that this thread has opened inside {@link #capture}. */
    private static final ThreadLocal<List<DecodedBlocks>> OPENED = new ThreadLocal<>();

    /** The sum of the blocks' sizes, as the planner sees those. */
    public long plannedBytes;

    final RecordCount records;

    private final SerializerManager sparks = SparkEnv.get().serializerManager();
    private final Decoding decoding;
    /** Whether pieces are taken where the native decoder put them. Otherwise they are copied. */
    private final boolean inPlace;

    private final TaskContext context;
    private final Iterator<Tuple2<BlockId, InputStream>> fetcher;
    private BlockDecoder decoder;
    private DecodedStream decodedStream;
    /**
     * The fetcher's wrapper of the current block. It diagnoses corruption only when a {@code read} fails, so all
     * decoding happens inside its reads.
     */
    private InputStream stream;

    private boolean started;
    private boolean ended;
    private boolean startsBlock;
    private byte[] array;
    private int offset;
    private int length;

    /** {@code fetch} starts Spark's fetcher, given the function that decodes a block. */
    DecodedBlocks(
            Function<Function2<BlockId, InputStream, InputStream>, Iterator<Tuple2<BlockId, InputStream>>> fetch,
            Decoding decoding,
            FetchSettings settings,
            TaskContext context,
            ShuffleReadMetricsReporter metrics) {
        this.decoding = decoding;
        this.context = context;
        inPlace = decoding != Decoding.SPARK && !settings.decodeAhead;
        records = new RecordCount(context, metrics);
        fetcher = fetch.apply(this::decode);
        List<DecodedBlocks> opened = OPENED.get();
        if (opened != null) {
            opened.add(this);
        }
    }

    /**
     * Runs {@code open}, and gives the bytes of the shuffle reader that it opened. It must return that reader's rows
     * unchanged, as the iterator of a {@code ShuffledRowRDD} does.
     */
    public static <T> Captured<T> capture(Supplier<T> open) {
        List<DecodedBlocks> outer = OPENED.get();
        List<DecodedBlocks> opened = new ArrayList<>();
        OPENED.set(opened);
        try {
            T result = open.get();
            // An RDD that is being cached has already read its rows.
            return new Captured<>(result, opened.size() == 1 && !opened.get(0).started ? opened.get(0) : null);
        } finally {
            OPENED.set(outer);
        }
    }

    /** Moves to the next piece, which is never empty. Returns false at the end. */
    public boolean next() {
        context.killTaskIfInterrupted();
        started = true;
        records.report();
        try {
            startsBlock = false;
            while (stream == null || !takePiece()) {
                if (!nextBlock()) {
                    ended = true;
                    records.reportToTask();
                    return false;
                }
            }
        } catch (IOException e) {
            // Spark's own iterators throw it undeclared too.
            Platform.throwException(e);
        }
        return true;
    }

    public byte[] array() {
        return array;
    }

    public int offset() {
        return offset;
    }

    public int length() {
        return length;
    }

    /** Whether this is the first piece of a block. A row that is unfinished before it has been cut short. */
    public boolean startsBlock() {
        return startsBlock;
    }

    /** Counts rows in the task's and the exchange's metrics. Whoever takes the pieces calls it. */
    public void addRecordsRead(long count) {
        records.unreported += count;
        if (ended) {
            records.reportToTask();
        }
    }

    private boolean nextBlock() throws IOException {
        if (stream != null) {
            stream.close();
            stream = null;
        }
        if (!fetcher.hasNext()) {
            length = 0;
            return false;
        }
        stream = fetcher.next()._2();
        startsBlock = true;
        return true;
    }

    private boolean takePiece() throws IOException {
        if (inPlace) {
            if (stream.read() < 0) {
                return false;
            }
            length = 1 + decodedStream.available();
            array = decoder.array;
            offset = decodedStream.takeInPlace();
            return true;
        }
        if (array == null) {
            array = new byte[2 * COPIED_PIECE];
        }
        int otherHalf = COPIED_PIECE - offset;
        do {
            length = stream.read(array, otherHalf, COPIED_PIECE);
        } while (length == 0);
        offset = length > 0 ? otherHalf : offset;
        return length > 0;
    }

    private InputStream decode(BlockId block, InputStream stored) {
        if (decoding == Decoding.SPARK) {
            return sparks.wrapStream(block, stored);
        }
        if (decoder == null) {
            decoder = new BlockDecoder(decoding == Decoding.PACKED);
        }
        decodedStream = new DecodedStream(sparks.wrapForEncryption(stored), decoder);
        return decodedStream;
    }
}
