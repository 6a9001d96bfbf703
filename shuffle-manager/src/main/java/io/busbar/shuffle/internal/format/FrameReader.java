package io.busbar.shuffle.internal.format;

import java.io.IOException;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Reads the {@link Frame}s of a reader's ranges, and verifies, decrypts and decompresses each. A
 * frame that is corrupt, out of order or missing is fetched again, so the caller sees each byte
 * exactly once, or gets a fetch failure.
 */
public final class FrameReader implements AutoCloseable {
  /** The free space that {@link #read} needs in its target array. */
  public static final int MAX_READ_BYTES = Frame.MAX_CONTENT_BYTES;

  private final RangeSource source;
  private final @Nullable Encryption encryption;
  private final CRC32C crc = new CRC32C();
  private final byte[] header = new byte[Frame.HEADER_BYTES];
  private byte[] encoded = new byte[0];

  private ZstdFrameStream.@Nullable Reader chain;
  private @Nullable BlockRange range;
  private long offsetInRange;
  private int blocksInRange;
  private int partition;

  private boolean inBlock;

  /** The index of the last frame read. */
  private int index;

  private int records;
  private boolean finished;

  public FrameReader(RangeSource source, @Nullable Encryption encryption) {
    this.source = source;
    this.encryption = encryption;
  }

  /** Reads one frame's content, and returns its length, or -1 after the last block. */
  public int read(byte[] into, int offset) {
    while (!finished) {
      if (range == null) {
        range = source.next();
        offsetInRange = 0;
        blocksInRange = 0;
        partition = -1;
        if (range == null) {
          finished = true;
          break;
        }
      }
      try {
        if (source.hasRemaining()) {
          return readFrame(range, into, offset);
        }
        if (inBlock || (range.blocks() != BlockRange.MERGED && blocksInRange != range.blocks())) {
          throw corruption("it ends after " + blocksInRange + " of " + range.blocks() + " blocks");
        }
        range = null;
      } catch (IOException e) {
        source.retry(offsetInRange, e);
      }
    }
    return -1;
  }

  /** Returns whether the last frame read ended its block. */
  public boolean atBlockEnd() {
    return !inBlock;
  }

  /** Returns whether the last frame read belongs to its block's {@link StreamTable}. */
  public boolean inTable() {
    return index < 0;
  }

  /** Returns how many records the finished blocks hold, modulo 2^32. */
  public int records() {
    return records;
  }

  /** Throws unless the decoder has found as many records as were written. */
  public void checkRecords(long decoded) {
    if ((int) decoded != records) {
      throw new IllegalStateException(
          "Intact shuffle blocks of "
              + Integer.toUnsignedString(records)
              + " records were read as "
              + decoded
              + ". Check that the records' serializer reads exactly what it writes. If it is meant"
              + " to merge or split records, set spark.busbar.shuffle.enabled=false.");
    }
  }

  @Override
  public void close() {
    source.close();
    endChain();
  }

  private int readFrame(BlockRange expected, byte[] into, int offset) throws IOException {
    source.readFully(header, 0, header.length);
    int length = Frame.length(header);
    boolean plain = encryption == null && Frame.codec(header) == 0;
    if (length > (plain ? MAX_READ_BYTES : MAX_READ_BYTES + Frame.MAX_CIPHER_BYTES)) {
      throw corruption("a frame claims " + length + " bytes");
    }
    if (!plain && encoded.length == 0) {
      encoded = new byte[MAX_READ_BYTES + Frame.MAX_CIPHER_BYTES];
    }
    byte[] payload = plain ? into : encoded;
    int at = plain ? offset : 0;
    source.readFully(payload, at, length);
    if (!Frame.isIntact(header, payload, at, crc)) {
      throw corruption("a frame does not match its checksum");
    }
    if (!isExpected(Frame.partition(header), Frame.index(header), expected)) {
      throw corruption(
          "frame "
              + Frame.index(header)
              + " of partition "
              + Frame.partition(header)
              + " is out of place");
    }
    int content = plain ? length : decode(length, into, offset);

    offsetInRange += Frame.HEADER_BYTES + length;
    partition = Frame.partition(header);
    index = Frame.index(header);
    inBlock = !Frame.has(header, Frame.LAST);
    if (!inBlock) {
      blocksInRange++;
      records += Frame.records(header);
    }
    return content;
  }

  private boolean isExpected(int found, int foundIndex, BlockRange expected) {
    if (inBlock) {
      return found == partition && foundIndex == index + 1;
    }
    return foundIndex <= 0
        && found >= expected.first()
        && found < expected.end()
        && (found > partition || expected.blocks() == BlockRange.MERGED);
  }

  private int decode(int encodedLength, byte[] into, int offset) throws IOException {
    int length = encodedLength;
    if (encryption != null) {
      length = encryption.decrypt(encoded, length, into, offset);
      if (Frame.codec(header) == 0) {
        return length;
      }
      System.arraycopy(into, offset, encoded, 0, length);
    }
    if (Frame.has(header, Frame.STARTS_CHAIN)) {
      endChain();
      chain = new ZstdFrameStream.Reader();
    } else if (!Frame.has(header, Frame.CHAINED)) {
      return FrameCodec.decompress(Frame.codec(header), encoded, length, into, offset);
    } else if (chain == null) {
      throw corruption("a frame depends on one that could not be decompressed");
    }
    try {
      return chain.decompress(encoded, length, into, offset);
    } catch (IOException e) {
      endChain();
      throw e;
    }
  }

  private void endChain() {
    if (chain != null) {
      chain.close();
      chain = null;
    }
  }

  private IOException corruption(String what) {
    return new IOException("the data is damaged at byte " + offsetInRange + ": " + what);
  }
}
