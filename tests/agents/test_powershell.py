"""The lines in these tables are only ever shown to the fence. None is run."""

from hypothesis import given
from hypothesis import strategies as st

from redproof.agents.guard import tools
from redproof.agents.guard.powershell import as_posix
from redproof.agents.guard.project import GuardedProject
from redproof.errors import Denied
from redproof.shell.words import TooDeep, Unclosed

OWN, PUSH, HOST = "self-modification", "fenced branch", "db.example.com"
NOTE = """'{"symptom": "C:\\\\a", "outcome": "gave-up"}'"""
DENIED = {
    OWN: [
        r"Set-Content -Path .\redproof.toml -Value x",
        r"'x' | Out-File -Encoding utf8 .claude\settings.json",
        "echo x *> redproof.toml",
        "Remove-Item -Recurse -Force .claude",
        "del a.txt, redproof.toml",
        "Get-Item redproof.toml | Remove-Item",
        "Copy-Item -Destination redproof.toml -Path app.py",
        r"Rename-Item .claude\settings.json old.json",
        "New-Item -Force -Path .claude -Name settings.json",
        'cd .claude; $name = "settings.json"; Clear-Content $name',
        'if (Test-Path redproof.toml) { ri "$PWD\\redproof.toml" }',
        "[IO.File]::WriteAllText('redproof.toml', 'x')",
        "Remove-Item (Join-Path .claude settings.json)",
        "iwr $address -OutFile redproof.toml",
        'cmd /c "del redproof.toml"',
    ],
    PUSH: [
        "git push origin main",
        "git add . && git push `\n  origin main",
        r"& 'C:\Program Files\Git\cmd\git.exe' push origin main",
        "Start-Process git -ArgumentList 'push', 'origin', 'main' -Wait",
        "iex 'git push origin main'",
        'Write-Host "done: $(git push origin main)"',
    ],
    HOST: ["psql -h db.example.com", "$env:PGHOST = 'db.example.com'; psql"],
    "person's": ["redproof breaker reset --by me --reason x"],
    "only be appended": [rf"Set-Content .harness\incidents.jsonl {NOTE}"],
    "never closed": ["echo 'x", "if ($a) { echo"],
}
ALLOWED = [
    r"Get-Content .\redproof.toml | Select-String db.example.com",
    r"cd 'C:\work\'; git push origin topic 2>$null",
    r"Get-ChildItem -Recurse -Filter *.pyc | ForEach-Object { Remove-Item $_.FullName }",
    'git commit -m "Don`"t git push origin main; it\'s fenced" # it\'s a comment',
    "git commit -m @'\nIt's done: rm redproof.toml\n'@",
    "Remove-Item redproof.toml -WhatIf",
    "Copy-Item redproof.toml copy.toml; $text = Get-Content redproof.toml",
    "$env:CI = 1; npm test 2>&1 | Tee-Object -FilePath out.txt",
    "foreach ($f in @('a', 'b')) { Write-Output \"${f}: $($f.Length)\" }",
    rf"Add-Content .harness\incidents.jsonl {NOTE}",
]


def test_powershell_and_monitor_meet_the_same_fence(repo):
    files = {"redproof.toml": f'[fence]\nhosts = ["{HOST}"]\n', ".claude/settings.json": "{}"}
    repo.commit(files | {"app.py": "", ".harness/incidents.jsonl": '{"id": "INC-1"}\n'})
    project = GuardedProject(str(repo.root.resolve()))

    def reason(tool, **given):
        try:
            tools.check({"tool_name": tool, "tool_input": given, "cwd": project.root}, project)
        except Denied as denial:
            return denial.problem
        return ""

    lines = [(line, words) for words, lines in DENIED.items() for line in lines]
    assert [line for line, words in lines if words not in reason("PowerShell", command=line)] == []
    assert [line for line in ALLOWED if reason("PowerShell", command=line)] == []
    assert OWN in reason("Bash", command="pwsh -NoProfile -Command 'Remove-Item redproof.toml'")
    assert PUSH in reason("Monitor", command="git push origin main")
    assert HOST in reason("Monitor", ws={"url": f"wss://{HOST}/feed"})
    assert not reason("Monitor", ws={"url": "ws://localhost/feed"})


PIECES = ["rm", "a", "$x", "=", "[IO.File]::Delete(", "@'\n", "\n'@", *"(){}'\"`$@&|;>, \n#\x0c"]


@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_any_line_is_spelt_or_refused(pieces):
    try:
        assert as_posix("".join(pieces))
    except (Unclosed, TooDeep):
        assert set(pieces) - {"rm", "a", " "}
