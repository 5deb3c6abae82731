"""Tell programs that act on their words from those that only search, show or store them."""

from dataclasses import replace

from redproof.agents.guard.calls import Call

_READERS = """
    : [ [[ ack ag awk base64 basename bat cat cmp column comm cut diff dirname du echo egrep false
    fd fgrep file find fold grep head hexdump jq less ls man md5sum more nl od paste printf pwd read
    readlink realpath rg sed sha256sum sort stat strings tac tail test tr tree true type uniq unset
    wc whereis which xxd yq zcat zgrep
"""
_FILE_TOOLS = "chmod chown cp ln mkdir mv patch rm rmdir sponge tee touch truncate unlink"
_TEXT_ONLY = {*_READERS.split(), *_FILE_TOOLS.split()}
_GIT_ACTS = {"push", "fetch", "pull", "clone", "ls-remote", "submodule", "bisect"}
_GIT_WITH_VALUE = {"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"}
_FORGE_PROSE = {"pr", "mr", "issue", "search", "release", "label", "gist"}


def only_handles_text(call: Call) -> bool:
    if call.program == "git":
        return git_command(call).program not in _GIT_ACTS
    if call.program in ("gh", "glab", "tea"):
        return not _FORGE_PROSE.isdisjoint(call.words[1:2])
    return call.program in _TEXT_ONLY


def git_command(call: Call) -> Call:
    """`git -C docs rm a` as `rm a`, called in docs."""
    place = 1
    while place < len(call.words) and call.words[place].startswith("-"):
        if call.words[place] == "-C" and place + 1 < len(call.words):
            call = replace(call, folder=call.path(call.words[place + 1]))
        place += 2 if call.words[place] in _GIT_WITH_VALUE else 1
    return replace(call, words=call.words[place:])
