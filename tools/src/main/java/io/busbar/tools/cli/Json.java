package io.busbar.tools.cli;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;

/** The JSON that the commands print, and that their jobs send them. */
public final class Json {
  private static final Gson GSON =
      new GsonBuilder().disableHtmlEscaping().serializeNulls().create();

  private Json() {}

  public static String line(Object value) {
    return GSON.toJson(value);
  }

  public static String indented(Object value) {
    return GSON.newBuilder().setPrettyPrinting().create().toJson(value);
  }

  public static <T> T read(String text, Class<T> type) {
    return GSON.fromJson(text, type);
  }
}
