"""One small project for each runner, whose one test under study can be put in each state."""

from dataclasses import dataclass, field


@dataclass
class Project:
    command: str
    path: str
    template: str  # HERE marks where the test under study goes
    test: str  # BODY marks its body
    bodies: dict
    skipped: str
    files: dict = field(default_factory=dict)

    def having(self, variant):
        test = {"deleted": "", "skipped": self.skipped}.get(variant)
        if test is None:
            test = self.test.replace("BODY", self.bodies[variant])
        return {self.path: self.template.replace("HERE", test)}


PY = {
    "failing": "raise ValueError('boom')",
    "fixed": "pass",
    "different": "raise KeyError('else')",
    "exits": "import os; os._exit(0)",
    "unloadable": "(",
}
JS = {
    "failing": "throw new Error('boom')",
    "fixed": "",
    "different": "throw new Error('else')",
    "exits": "process.exit(0)",
    "unloadable": "(",
}


def javascript(command, head=""):
    return Project(
        command,
        "test/a.test.js",
        head
        + "describe('sums', () => {\n it('first', () => {})\n HERE\n it('last', () => {})\n})\n",
        "it('adds (1+1) #2', () => { BODY })",
        JS,
        "it.skip('adds (1+1) #2', () => {})",
        {
            "package.json": '{"name": "p", "scripts": {"test": "mocha"}}',
            "test/b.test.js": head + "it('elsewhere', () => {})\n",
        },
    )


def unittest(command):
    return Project(
        command,
        "test_a.py",
        "import unittest\nclass T(unittest.TestCase):\n def test_first(self): pass\n HERE\n",
        "def test_ours(self): BODY",
        PY,
        "@unittest.skip('')\n def test_ours(self): pass",
    )


def python(command):
    return Project(
        command,
        "test_a.py",
        "import pytest\ndef test_first(): pass\nHERE\n",
        "def test_ours(): BODY",
        PY,
        "@pytest.mark.xfail\ndef test_ours(): 1 / 0",
    )


NODE = "const {describe, it} = require('node:test')\n"
GO = Project(
    "go test -vet=off ./...",
    "a_test.go",
    'package a\nimport ("testing"; "os")\nvar _ = os.Exit\nfunc TestFirst(t *testing.T) {}\nHERE\n',
    "func TestOurs(t *testing.T) { BODY }",
    {
        "failing": 't.Fatal("boom")',
        "fixed": "",
        "different": 't.Fatal("else")',
        "exits": "os.Exit(0)",
        "unloadable": "missing()",
    },
    "func TestOurs(t *testing.T) { t.Skip() }",
    {"go.mod": "module example.test/a\ngo 1.18\n"},
)
CARGO = Project(
    "cargo test --offline --lib -q",
    "src/lib.rs",
    "#[test] fn first() {}\nHERE\n",
    "#[test] fn ours() { BODY }",
    {
        "failing": 'panic!("boom")',
        "fixed": "",
        "different": 'panic!("else")',
        "exits": "std::process::exit(0)",
        "unloadable": "missing()",
    },
    "#[test] #[ignore] fn ours() {}",
    {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n'},
)


def bodies(failing, unloadable="missing();"):
    """`failing` holds WORD, which becomes the error's message."""
    return {
        "failing": failing.replace("WORD", "boom"),
        "different": failing.replace("WORD", "else"),
        "fixed": "",
        "unloadable": unloadable,
    }


def ruby_specs(command):
    template = 'RSpec.describe "Cart" do\n it("first") {}\n HERE\nend\n'
    test = 'it("adds (1+1)") { BODY }'
    return Project(
        command, "spec/a_spec.rb", template, test, bodies('raise "WORD"'), 'xit("adds (1+1)") {}'
    )


def ruby_tests(command):
    return Project(
        command,
        "test/a_test.rb",
        'require "minitest/autorun"\nclass A < Minitest::Test\n def test_first; end\n HERE\nend\n',
        "def test_ours; BODY; end",
        bodies('flunk "WORD"'),
        "def test_ours; skip; end",
        {"Rakefile": 'require "rake/testtask"\nRake::TestTask.new { _1.pattern = "test/*.rb" }\n'},
    )


def php(command):
    return Project(
        command,
        "tests/ATest.php",
        "<?php\nclass ATest extends PHPUnit\\Framework\\TestCase {\n"
        " function testFirst() { $this->assertTrue(true); }\n HERE\n}\n",
        "function testOurs() { BODY $this->assertTrue(true); }",
        bodies('$this->fail("WORD");'),
        "function testOurs() { $this->markTestSkipped(); }",
    )


def java(command, files):
    return Project(
        command,
        "src/test/java/shop/ATest.java",
        "package shop;\nimport org.junit.*;\npublic class ATest {\n"
        " @Test public void first() {}\n HERE\n}\n",
        "@Test public void ours() { BODY }",
        bodies('Assert.fail("WORD");'),
        "@Ignore @Test public void ours() {}",
        files,
    )


# Debian's jars, by the versions that it gives whatever it ships.
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source>
<maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
<version>4.x</version></dependency></dependencies></project>
"""
QUICK_JAVA = "JAVA_TOOL_OPTIONS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC'"
MAVEN = java(
    f"{QUICK_JAVA} mvn -o -B -DforkCount=0 -Dmaven.repo.local=/usr/share/maven-repo test",
    {"pom.xml": POM},
)
GRADLE = java(
    f"{QUICK_JAVA} gradle --offline --no-daemon -g .home test",
    {
        "build.gradle": """
            apply plugin: "java"
            def jars = files("/usr/share/java/junit4.jar", "/usr/share/java/hamcrest.jar")
            sourceSets.test.compileClasspath += jars
            sourceSets.test.runtimeClasspath += jars
        """
    },
)
CTEST = Project(
    "cmake -S . -B build >/dev/null && ctest --test-dir build",
    "CMakeLists.txt",
    "cmake_minimum_required(VERSION 3.16)\nproject(a NONE)\nenable_testing()\n"
    "add_test(NAME first COMMAND true)\nHERE\n",
    'add_test(NAME ours.1 COMMAND sh -c "true; BODY")',
    bodies("echo WORD; false"),
    "add_test(NAME ours.1 COMMAND true)\nset_tests_properties(ours.1 PROPERTIES DISABLED ON)",
)
GOOGLETEST = Project(
    "c++ a_test.cc -lgtest -lgtest_main -pthread && ./a.out",
    "a_test.cc",
    "#include <gtest/gtest.h>\nTEST(A, First) {}\nHERE\n",
    "TEST(A, Ours) { BODY }",
    bodies('FAIL() << "WORD";'),
    "TEST(A, Ours) { GTEST_SKIP(); }",
)
