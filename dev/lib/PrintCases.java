import org.scalatest.Suite;

/** Prints the names of a suite's cases. Many are generated, so only the suite itself knows them. */
final class PrintCases {
  private PrintCases() {}

  public static void main(String[] args) throws ReflectiveOperationException {
    var suite = (Suite) Class.forName(args[0]).getConstructor().newInstance();
    System.out.println(suite.testNames().mkString("\n"));
  }
}
