package io.busbar.it.jobs.programs;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.ClassUtils;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;

/**
 * An expression of a program. Methods are called by name, so the text is what runs, and one jar can
 * call the methods that only some releases have.
 *
 * @param datasetMethods the names of the methods of Dataset that it calls
 */
record Term(String text, Class<?> type, Evaluator evaluator, Set<String> datasetMethods) {
  interface Evaluator {
    Object evaluate(Execution execution) throws Exception;
  }

  interface Conversion<T> {
    Object apply(T value) throws Exception;
  }

  static final Term SPARK = computed("spark", SparkSession.class, Execution::session);

  /** From Spark 4, Dataset is abstract, and the as-of join is only in this subclass. */
  private static final Class<?> DATASET = datasetClass();

  static Term computed(String text, Class<?> type, Evaluator evaluator) {
    return new Term(text, type, evaluator, Set.of());
  }

  static <T> Term named(String text, Class<T> type, T value) {
    return computed(text, type, execution -> value);
  }

  /** Takes a term, or a constant. */
  static Term of(Object value) {
    if (value instanceof Term term) {
      return term;
    }
    String text = value instanceof String ? "\"" + value + "\"" : value.toString();
    return computed(
        value.getClass().isArray() ? ArrayUtils.toString(value) : text,
        value.getClass(),
        execution -> value);
  }

  static Term expr(String sql) {
    return computed("expr(\"" + sql + "\")", Column.class, execution -> functions.expr(sql));
  }

  static Term col(String name) {
    return computed("col(\"" + name + "\")", Column.class, execution -> functions.col(name));
  }

  /** Returns the variable arguments of a method that takes strings. */
  static Term strings(List<String> values) {
    return named(joined(values.stream().map(Term::of).toList()), String[].class, array(values));
  }

  /** Returns the variable arguments of a method that takes columns. */
  static Term exprs(List<String> sql) {
    return computed(
        joined(sql.stream().map(Term::expr).toList()),
        Column[].class,
        execution -> sql.stream().map(functions::expr).toArray(Column[]::new));
  }

  static boolean datasetHas(String method) {
    return Arrays.stream(DATASET.getMethods()).anyMatch(found -> found.getName().equals(method));
  }

  Term call(String name, Object... arguments) {
    List<Term> terms = Arrays.stream(arguments).map(Term::of).toList();
    Method method = resolve(name, terms.stream().map(Term::type).toArray(Class<?>[]::new));
    Set<String> methods = new HashSet<>(datasetMethods);
    terms.forEach(term -> methods.addAll(term.datasetMethods));
    if (Dataset.class.isAssignableFrom(type)) {
      methods.add(name);
    }
    return new Term(
        text + "." + name + "(" + joined(terms) + ")",
        method.getReturnType(),
        execution -> invoke(method, terms, execution),
        methods);
  }

  /** Applies a function of the generator's own, which the text shows as a suffix. */
  @SuppressWarnings("unchecked")
  <T> Term then(String suffix, Class<?> result, Conversion<T> conversion) {
    return new Term(
        text + suffix,
        result,
        execution -> conversion.apply((T) evaluator.evaluate(execution)),
        datasetMethods);
  }

  private Method resolve(String name, Class<?>[] arguments) {
    return Arrays.stream((type == Dataset.class ? DATASET : type).getMethods())
        .filter(method -> method.getName().equals(name))
        .filter(method -> ClassUtils.isAssignable(arguments, method.getParameterTypes(), true))
        .min(Comparator.comparing(Method::isBridge).thenComparing(Method::toString))
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    type.getName() + " has no " + name + Arrays.toString(arguments)));
  }

  private Object invoke(Method method, List<Term> arguments, Execution execution) throws Exception {
    Object receiver = evaluator.evaluate(execution);
    Object[] values = new Object[arguments.size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = arguments.get(i).evaluator.evaluate(execution);
    }
    if (receiver instanceof Dataset<?> dataset) {
      execution.uses(dataset);
    }
    try {
      return method.invoke(receiver, values);
    } catch (InvocationTargetException e) {
      throw e.getCause() instanceof Exception cause ? cause : e;
    }
  }

  private static String[] array(List<String> values) {
    return values.toArray(String[]::new);
  }

  private static String joined(List<Term> terms) {
    return terms.stream()
        .map(Term::text)
        .filter(text -> !text.isEmpty())
        .collect(Collectors.joining(", "));
  }

  private static Class<?> datasetClass() {
    try {
      return Class.forName("org.apache.spark.sql.classic.Dataset");
    } catch (ClassNotFoundException e) {
      return Dataset.class;
    }
  }
}
