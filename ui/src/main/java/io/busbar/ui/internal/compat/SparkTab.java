package io.busbar.ui.internal.compat;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.ui.SparkUI;
import org.apache.spark.ui.SparkUITab;
import org.apache.spark.ui.UIUtils;
import org.apache.spark.ui.WebUIPage;
import scala.xml.Node;
import scala.xml.Unparsed;

/**
 * A tab in Spark's UI that shows given HTML. It works with either servlet API and either version of
 * Scala.
 */
public final class SparkTab extends SparkUITab {
  private SparkTab(SparkUI ui) {
    super(ui, "busbar");
  }

  public static void attach(SparkUI ui, Supplier<String> html) {
    var tab = new SparkTab(ui);
    tab.attachPage(new Page(tab, html));
    ui.attachTab(tab);
  }

  private static final class Page extends WebUIPage {
    private final SparkTab tab;
    private final Supplier<String> html;

    Page(SparkTab tab, Supplier<String> html) {
      super("");
      this.tab = tab;
      this.html = html;
    }

    @Override
    @SuppressWarnings("unchecked")
    public scala.collection.immutable.Seq<Node> render(
        jakarta.servlet.http.HttpServletRequest request) {
      return (scala.collection.immutable.Seq<Node>) withSparkHeader(request);
    }

    /** The overload that Spark 3.5 calls, which has the javax servlet API. */
    @SuppressWarnings({"unchecked", "UnusedMethod", "EffectivelyPrivate"})
    public scala.collection.Seq<Node> render(javax.servlet.http.HttpServletRequest request) {
      return (scala.collection.Seq<Node>) withSparkHeader(request);
    }

    /**
     * Wraps the HTML in Spark's page header. Releases differ in the optional parameters of {@code
     * UIUtils.headerSparkPage}, so it is called by reflection.
     */
    private Object withSparkHeader(Object request) {
      scala.Function0<Object> content = () -> new Unparsed(html.get());
      List<Object> arguments = new ArrayList<>(List.of(request, "Busbar", content, tab));
      try {
        Method frame =
            Arrays.stream(UIUtils.class.getMethods())
                .filter(method -> method.getName().equals("headerSparkPage"))
                .findFirst()
                .orElseThrow(NoSuchMethodException::new);
        while (arguments.size() < frame.getParameterCount()) {
          arguments.add(
              UIUtils.class
                  .getMethod("headerSparkPage$default$" + (arguments.size() + 1))
                  .invoke(null));
        }
        return frame.invoke(null, arguments.toArray());
      } catch (ReflectiveOperationException | IllegalArgumentException unframed) {
        return content.apply();
      }
    }
  }
}
