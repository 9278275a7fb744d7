package dev.tungsten.spark.config;

/** What Spark's own reader passes to its fetcher. */
public final class FetchSettings {
    public final long maxBytesInFlight;
    public final int maxRequestsInFlight;
    public final int maxBlocksInFlightPerAddress;
    /** A larger request is fetched to disk. */
    public final long maxBlockInMemory;

    public final int maxAttemptsOnNettyOom;
    public final boolean detectCorruption;
    /** Whether the fetcher decodes the start of each block into memory of its own, to find damage early. */
    public final boolean decodeAhead;

    public final boolean oldProtocol;

    FetchSettings(Conf conf) {
        maxBytesInFlight = conf.number("spark.reducer.maxSizeInFlight", 48) << 20;
        maxRequestsInFlight = (int) conf.number("spark.reducer.maxReqsInFlight", Integer.MAX_VALUE);
        maxBlocksInFlightPerAddress = (int) conf.number("spark.reducer.maxBlocksInFlightPerAddress", Integer.MAX_VALUE);
        maxBlockInMemory = conf.number("spark.network.maxRemoteBlockSizeFetchToMem", 200 << 20);
        maxAttemptsOnNettyOom = (int) conf.number("spark.shuffle.maxAttemptsOnNettyOOM", 10);
        detectCorruption = conf.flag("spark.shuffle.detectCorrupt", true);
        decodeAhead = conf.flag("spark.shuffle.detectCorrupt.useExtraMemory", false);
        oldProtocol = conf.flag("spark.shuffle.useOldFetchProtocol", false);
    }
}
