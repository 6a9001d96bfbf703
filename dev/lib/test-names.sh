# shellcheck shell=bash
# Finds tests by name in the sources, so that a wrong name fails before anything is built.
# Needs dependencies.sh.

# Prints the modules that have unit tests.
test_modules() {
  local module
  sed -n 's:.*<module>\(.*\)</module>.*:\1:p' "$POM" | while read -r module; do
    if [[ $module != integration-tests && -d $BUSBAR_HOME/$module/src/test/java ]]; then echo "$module"; fi
  done
}

# Prints "MODULE CLASS" for each of JUnit's test classes. CLASS has its package.
unit_tests() {
  local module
  for module in $(test_modules); do
    (cd "$BUSBAR_HOME/$module/src/test/java" && find . -name '*Test.java') | sort |
      sed "s:^\./::; s:\.java$::; s:/:.:g; s:^:$module :"
  done
}

# Prints the line of unit_tests for a class, whose package may be left out.
find_unit_test() {
  unit_tests | awk -v name="$1" '{ simple = $2; sub(/.*\./, "", simple) } $2 == name || simple == name'
}

# Prints the source of a test class, and that of its superclasses in the module. Takes both names.
source_with_superclasses() {
  local module=$1 name=${2##*.} file
  while [[ -n $name ]]; do
    file=$(find "$BUSBAR_HOME/$module/src/test/java" -name "$name.java" -print -quit)
    if [[ -z $file ]]; then return; fi
    cat "$file"
    name=$(sed -nE "s/^[a-z ]*class $name extends (\w+).*/\1/p" "$file")
  done
}

# Prints the test methods of a class, with those that it inherits. Takes the module and the class.
test_methods() {
  source_with_superclasses "$1" "$2" | awk '
    /^ *@(Test|ParameterizedTest|RepeatedTest|TestFactory|Property|Example)([^A-Za-z]|$)/ { isTest = 1 }
    isTest && match($0, /^ *([a-z]+ )*(void|boolean|[A-Z][A-Za-z]*<.*>) [A-Za-z0-9_]+\(/) {
      count = split(substr($0, 1, RLENGTH - 1), words, " ")
      print words[count]
      isTest = 0
    }'
}

# Prints ScalaTest's suites, with their packages.
suites() {
  find "$BUSBAR_HOME/integration-tests/src/test/scala" -name '*.scala' -exec awk '
    $1 == "package" { package = $2 }
    match($0, /^(final )?class [A-Za-z0-9]+Suite/) {
      count = split(substr($0, 1, RLENGTH), words, " ")
      print package "." words[count]
    }' {} + | sort
}

find_suite() {
  suites | awk -v name="$1" '{ simple = $1; sub(/.*\./, "", simple) } $1 == name || simple == name'
}

# Prints pytest's names: each FILE, and each FILE::FUNCTION.
python_tests() {
  (cd "$BUSBAR_HOME/python/tests" && printf '%s\n' test_*.py &&
    grep -HoE '^def test_\w+' test_*.py | sed 's/:def /::/')
}

# Prints the lines of python_tests for a file, a function or both. Parameters in brackets are kept.
find_python_tests() {
  local name=${1#python/tests/} parameters=
  if [[ $name == *\[* ]]; then parameters=[${name#*\[} name=${name%%\[*}; fi
  python_tests | awk -F :: -v name="$name" -v parameters="$parameters" \
    '$0 == name || $0 == name ".py" || $2 == name { print $0 parameters }'
}

# Prints the five lines of its input that are nearest to a name: those that share the largest part
# of their pairs of letters with it (Dice's coefficient).
nearest() {
  awk -v name="$1" '
    BEGIN {
      name = tolower(name)
      for (i = 1; i < length(name); i++) pairs[substr(name, i, 2)]++
    }
    {
      line = tolower($0)
      shared = 0
      split("", used)
      for (i = 1; i < length(line); i++) {
        pair = substr(line, i, 2)
        if (pair in pairs && ++used[pair] <= pairs[pair]) shared++
      }
      printf "%d\t%s\n", 1000 * shared / (length(line) + length(name) + 1), $0
    }' | sort -s -k1,1nr | sed -n '1,5s/^[0-9]*\t/  /p'
}

# Fails with the nearest names. Takes the message and the wrong name, and reads the right names.
fail_with_nearest() {
  fail "$1 The nearest are:"$'\n'"$(nearest "$2")"
}
