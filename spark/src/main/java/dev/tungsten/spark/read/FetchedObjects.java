package dev.tungsten.spark.read;

import java.io.InputStream;
import java.util.NoSuchElementException;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.storage.BlockId;
import scala.Product2;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/** The records of fetched blocks, as their serializer gives them. */
final class FetchedObjects extends AbstractIterator<Product2<Object, Object>> {
    private static final int RECORDS_PER_REPORT = 1024;

    private final Iterator<Tuple2<BlockId, InputStream>> blocks;
    private final SerializerInstance serializer;
    private final TaskContext context;
    private final RecordCount records;
    /** The current block's records. The iterator closes the block after its last record. */
    private Iterator<Tuple2<Object, Object>> block;

    private boolean ended;

    FetchedObjects(
            Iterator<Tuple2<BlockId, InputStream>> blocks,
            SerializerInstance serializer,
            TaskContext context,
            ShuffleReadMetricsReporter metrics) {
        this.blocks = blocks;
        this.serializer = serializer;
        this.context = context;
        records = new RecordCount(context, metrics);
    }

    @Override
    public boolean hasNext() {
        context.killTaskIfInterrupted();
        return findRecord();
    }

    private boolean findRecord() {
        return block != null && block.hasNext() || nextBlock();
    }

    private boolean nextBlock() {
        while (!ended && blocks.hasNext()) {
            block = serializer.deserializeStream(blocks.next()._2()).asKeyValueIterator();
            if (block.hasNext()) {
                return true;
            }
        }
        if (!ended) {
            ended = true;
            records.reportToTask();
        }
        return false;
    }

    @Override
    public Product2<Object, Object> next() {
        if (!findRecord()) {
            throw new NoSuchElementException("the shuffle has no more records");
        }
        if (++records.unreported == RECORDS_PER_REPORT) {
            records.report();
        }
        return block.next();
    }
}
