package dev.tungsten.spark.memory;

import java.lang.ref.SoftReference;
import java.util.HashSet;
import java.util.Set;

/**
 * Keeps a task's lent pages from being collected. Native code refers to them only weakly.
 *
 * <p>The pages may be kept softly. The JVM then frees them all before it throws an OutOfMemoryError, and they are lost.
 */
final class PageKeeper {
    /** The strong reference to the set of pages. It is null once they are kept only by {@link #soft}. */
    private Set<byte[]> firm = new HashSet<>();

    private SoftReference<Set<byte[]>> soft = new SoftReference<>(firm);
    private int count;

    synchronized void keepSoftly() {
        firm = null;
    }

    synchronized boolean isSoft() {
        return firm == null;
    }

    /** Returns false, and keeps nothing, once pages are lost. */
    synchronized boolean add(byte[] page) {
        Set<byte[]> pages = pages();
        count += pages != null && pages.add(page) ? 1 : 0;
        return pages != null;
    }

    /** The page may be null once pages are lost. */
    synchronized void remove(byte[] page) {
        Set<byte[]> pages = pages();
        count -= pages != null && pages.remove(page) ? 1 : 0;
    }

    /**
     * Whether the JVM has freed the pages. It also frees long-unused soft references, and this call counts as a use.
     */
    synchronized boolean isLost() {
        return pages() == null;
    }

    private Set<byte[]> pages() {
        Set<byte[]> pages = soft.get();
        if (pages == null && count == 0) {
            pages = new HashSet<>();
            soft = new SoftReference<>(pages);
        }
        return pages;
    }
}
