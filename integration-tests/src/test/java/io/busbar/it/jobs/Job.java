package io.busbar.it.jobs;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.Serializable;
import java.util.Base64;
import org.apache.commons.lang3.SerializationUtils;

/**
 * What a suite asks the {@link Driver} to run.
 *
 * @param compares whether it runs as stock Spark would, and then with Busbar
 */
public record Job(Body body, String argument, boolean compares) implements Serializable {
  /** The text of its result is the "value" of the answer. */
  public interface Body extends Serializable {
    Object run(Driver driver) throws Exception;
  }

  static Job of(Body body) {
    return new Job(body, "", false);
  }

  static Job decode(String line) throws IOException, ClassNotFoundException {
    byte[] bytes = Base64.getDecoder().decode(line);
    return (Job) new ObjectInputStream(new ByteArrayInputStream(bytes)).readObject();
  }

  public Job on(String text) {
    return new Job(body, text, compares);
  }

  public Job besideStock() {
    return new Job(body, argument, true);
  }

  public String encode() {
    return Base64.getEncoder().encodeToString(SerializationUtils.serialize(this));
  }
}
