import pytest

from diagnose_support import diagnosis_of
from support import needs
from workspace_support import output, workspace_for


@pytest.mark.parametrize(
    ("manifest", "installed"),
    [("composer.json", "vendor/autoload.php"), ("api/Gemfile", "api/vendor/bundle/gem.rb")],
)
def test_vendored_packages_are_copied_into_the_checkout(repo, manifest, installed):
    repo.commit({manifest: "{}\n", ".gitignore": "vendor/\n"})
    repo.write({installed: "theirs\n"})
    with workspace_for(repo, f"cat {installed}; touch {installed}.new") as workspace:
        assert [output(workspace), output(workspace)] == ["theirs", "theirs"]


def test_bundler_is_not_sent_back_to_the_users_tree(repo):
    repo.commit({"Gemfile": "\n", ".gitignore": ".bundle/\n"})
    repo.write({".bundle/config": f'BUNDLE_PATH: "{repo.root}/vendor/bundle"\n'})
    with workspace_for(repo, 'grep -cF "$PWD/vendor/bundle" .bundle/config') as workspace:
        assert [output(workspace), output(workspace)] == ["1", "1"]


def test_a_setup_that_installs_them_starts_from_nothing(repo):
    repo.commit({"composer.json": "{}\n", ".gitignore": "vendor/\n"})
    repo.write({"vendor/autoload.php": "theirs\n"})
    with workspace_for(repo, "ls", setup=": composer install") as workspace:
        assert output(workspace) == "composer.json"


def test_gradle_shares_no_daemon_and_no_results(repo, monkeypatch):
    monkeypatch.setenv("GRADLE_OPTS", "-Xmx1g")
    repo.commit({"build.gradle.kts": "\n"})
    with workspace_for(repo, "echo $GRADLE_OPTS") as workspace:
        assert output(workspace) == "-Xmx1g -Dorg.gradle.daemon=false -Dorg.gradle.caching=false"


@needs("rspec")
def test_an_example_with_no_name_is_followed_from_raising_to_passing(repo):
    spec = 'require "cart"\nRSpec.describe("Cart") { it { expect(total).to eq(5) } }\n'
    repo.commit({"spec/cart_spec.rb": spec, "lib/cart.rb": "def total() 5 end\n"})
    culprit = repo.commit({"lib/cart.rb": "def total() 5 + nil end\n"})
    found = diagnosis_of(repo, "rspec")
    assert (found["status"], found["commit"]) == ("proven", culprit)


@needs("rake")
def test_another_minitest_passing_in_its_place_is_not_green(repo):
    tests = """
        require "minitest/autorun"
        class CartTest < Minitest::Test
          define_method("test_#{File.read("chosen").strip}") { assert_equal "test_old", name }
        end
    """
    repo.commit({"test/cart_test.rb": tests, "chosen": "old\n"})
    repo.commit({"chosen": "new\n"})
    assert diagnosis_of(repo, "ruby test/cart_test.rb")["status"] == "unproven"
