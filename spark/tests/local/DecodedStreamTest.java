package dev.tungsten.spark;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import dev.tungsten.spark.jni.NativeLibrary;
import dev.tungsten.spark.read.BlockDecoder;
import dev.tungsten.spark.read.DecodedStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import net.jpountz.lz4.LZ4BlockOutputStream;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.xxhash.XXHashFactory;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.Test;

/** The native decoder alone, on sound and damaged streams. */
public class DecodedStreamTest {
    private static final Path STORED = Path.of(System.getenv("TUNGSTEN_SPARK"), "../tests/stored/packed-v1");

    @Test
    public void joinedStreamsDecodeAndAnyCutOrFlipIsAnIOException() throws IOException {
        assertTrue(NativeLibrary.load().isEmpty());
        byte[] plain = Files.readAllBytes(STORED.resolve("plain"));
        for (boolean packed : new boolean[] {true, false}) {
            byte[] stream = packed ? Files.readAllBytes(STORED.resolve("stream")) : sparksLz4(plain, 32 << 10);
            assertArrayEquals(ArrayUtils.addAll(plain, plain), decode(ArrayUtils.addAll(stream, stream), packed));
            for (int at = 0; at < stream.length; at++) {
                byte[] cut = Arrays.copyOf(stream, at);
                byte[] flipped = stream.clone();
                flipped[at] ^= 16;
                assertThrows(IOException.class, () -> decode(cut, packed));
                try {
                    // A flipped LZ4 offset may point at equal bytes.
                    assertArrayEquals(plain, decode(flipped, packed));
                    assertFalse(packed);
                } catch (IOException refused) {
                    assertTrue(refused.getMessage(), refused.getMessage().matches(".*(block|stream).*"));
                }
            }
        }
    }

    @Test
    public void onlyAReadMeetsDamage() throws IOException {
        assertTrue(NativeLibrary.load().isEmpty());
        try (InputStream in = new DecodedStream(new ByteArrayInputStream(new byte[100]), new BlockDecoder(false))) {
            assertEquals(0, in.available());
            assertThrows(IOException.class, in::read);
        }
    }

    @Test(timeout = 60_000)
    public void aBlockThatCannotFitIsAnIOException() throws IOException {
        assertTrue(NativeLibrary.load().isEmpty());
        byte[] noise = new byte[1 << 20];
        new Random(1).nextBytes(noise);
        for (byte[] plain : new byte[][] {noise, new byte[1 << 20]}) {
            byte[] stream = sparksLz4(plain, 1 << 20);
            assertThrows(IOException.class, () -> decode(stream, false));
        }
    }

    private static byte[] sparksLz4(byte[] plain, int blockSize) throws IOException {
        var stream = new ByteArrayOutputStream();
        // In plain Java, so that all native calls are ours.
        var checksum =
                XXHashFactory.safeInstance().newStreamingHash32(0x9747b28c).asChecksum();
        try (var out = new LZ4BlockOutputStream(
                stream, blockSize, LZ4Factory.safeInstance().fastCompressor(), checksum, false)) {
            out.write(plain);
        }
        return stream.toByteArray();
    }

    static byte[] decode(byte[] stream, boolean packed) throws IOException {
        try (InputStream in = new DecodedStream(new ByteArrayInputStream(stream), new BlockDecoder(packed))) {
            return in.readAllBytes();
        }
    }
}
