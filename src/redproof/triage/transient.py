"""Whether a rerun with no change should pass. In doubt it should not.

A time-out of the job or of a test, a killed process and a refused connection to the job's own
machine are never enough: a change in the code causes each of them as easily as chance does.
"""

import re
from collections.abc import Iterable

_FULL_DISK = r"no space left on device|not enough space on the disk"
_MACHINE = (
    rf"{_FULL_DISK}|job failed \(system failure\)|cannot connect to the docker daemon"
    r"|runner has received a shutdown signal|lost communication with the server"
    r"|runner system failure|agent went offline|channelclosedexception|pod failed to come online"
    r"|stopped hearing from agent|\(agent lost\)|deprovision from the remote provider"
    r"|could not get lock /var/lib|unable to acquire the dpkg|error on zipfile"
    r"|hash sum mismatch|file has unexpected size|mirror sync in progress"
    r"|at least one invalid signature|`[^\s`]*rustc [^`]*` \(signal: \d+, sig(?:segv|bus)"
)
# Words that can only be about the network.
_NETWORK = (
    r"connection (?:was )?(?:reset|timed out|closed by remote|broken:)|econnreset"
    r"|e(?:socket)?timedout|err_socket_timeout"
    r"|eai_again|enetunreach|ehostunreach|socket hang up|network is unreachable|no route to host"
    r"|temporary failure (?:in name resolution|resolving)|could not resolve host: ?(?:\w+\.)*git"
    r"|tls handshake timeout|i/o timeout|(?:read|connect) timed out|(?:read|connect)timeouterror"
    r"|net::(?:open|read)timeout|http 000 connection failed"
    r"|client\.timeout exceeded|request canceled while waiting for connection"
    r"|(?:50[234]\W{1,3}|[:(\"'] ?)(?:bad gateway|service (?:temporarily )?unavailable"
    r"|gateway time-?out)|toomanyrequests"
    r"|(?:429|:) \(?too many requests"
    r"|(?:https?(?:/[\d.]+)?|status|status code|response|returned error|error|responded with)"
    r"[ :=]{1,3}(?:429|50[234]|52[0-4])\b|(?:http status|returned error):? 500\b|\be50[234]\b"
    r"|(?:api|403|429|:) rate limit exceeded|secondary rate limit"
    r"|remote end hung up unexpectedly|early eof"
    r"|rpc failed; curl|unexpected disconnect|gnutls recv error|ssl_error_syscall"
    r"|stream error: stream id|spurious network error|curl: \((?:18|28|35|52|55|56|92)\)"
    r"|failed to fetch `\S+-index`|client connection lost"
    r"|failed to connect to \S+\.\w+ port|incompleteread|incomplete-download|remotedisconnected"
    r"|premature end of (?:content-length|chunk)|temporary error \(try again later\)"
    r"|(?:https://|server at \")[\w-]+\.[\w.-]+.{0,300}connection refused"
)
_TRANSIENT = re.compile(f"{_MACHINE}|{_NETWORK}")
# Any tool's outage has two parts: a transfer failed, and the reason is that it broke off.
_TRANSFER = r"download|fetch|retriev|transfer|pull|clon[ei]|upload|connect|(?:get|head) \W?http"
_TRANSFER_FAILED = re.compile(
    rf"(?:fail(?:ed|ure) to|could ?n[o']t|unable to|cannot|error(?: while| in| during)?)"
    rf" (?:{_TRANSFER}|(?:do|send)(?:ing)? request|resolve source metadata|copy:)"
    r"|(?:download|fetch|request|connection|upload|clone)(?: to \S+)? (?:failed|error)"
    r"|\b(?:get|head) \"https://|reading https://|fetcherror|sending request"
)
_BROKE_OFF = re.compile(
    r"timed out|(?<![-_'\"`])\btime-?out(?![-_=:(\w'\"`])|deadline exceeded|\beof\b|premature"
    r"|unexpected end of (?:file|stream|data)|end of file before|short read|bytes remaining"
    r"|(?:connection|stream|socket|transfer|response) (?:was |is )?(?:closed|lost|aborted|ended)"
    r"|terminated the handshake|broken pipe|network (?:failure|error)|connection failed \[ip"
    r"|temporar(?:y (?:error|failure)|ily unavailable)|try again later|internal server error"
    r"|(?:status|code|http)\W{1,3}(?:5\d\d|408)\b"
    r"|did not match content-length|download.* after \d+ attempts"
)
_OWN_DOING = re.compile(
    r"localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]|\bexample\.(?:com|org)|assert|\bmock|\bfake"
    r"|\bsimulat|(?<!more )\bexpect(?:ed)?\b(?!:? [\d,]{4,}| file)"  # but not a count of bytes
)
_REMOTE = re.compile(
    r"\w\.(?:com|org|net|io|dev|co)(?![\w.(])|https://[\w-]+\.|host='[\w-]+\.|eai_again"
    r"|temporary failure in name resolution"
)
_LASTING = re.compile(
    r"\b40[0134]\b(?!\.)|not found|manifest unknown|no such (?:file|host)|denied|unauthorized"
    r"|syntax ?error|assert|invalid reference|does not exist|undefined|no rule to make"
    r"|certificate|quota|exceeded its lfs|find remote ref|not known|enotfound|unknownhost"
    r"|could not read username|authentication failed|host key verification"
    r"|\b(?:type|name|attribute|key|value|import|reference)error"
)
_FAILED_TEST = re.compile(r"\b(?:tests?|specs?) failed|^\W*FAIL(?:ED)?:? +\S*[Tt]est|\.\.\. ?FAIL$")
_MACHINE_ONLY = re.compile(_MACHINE)
_DOUBLE = re.compile(r"(?i)mock|side_effect|monkeypatch|\bnock\b|\bstub|\bfake|\bsinon\b")
_THROWS = re.compile(r"\b(?:raise|throw|reject|panic)\b!?[ (]")
_MAX_CHARS = 2000


def is_transient(message: str) -> bool:
    """Whether a test's error is transient. Tests provoke errors, so it must name a remote host."""
    return blames_surroundings(message) and bool(_REMOTE.search(message[:_MAX_CHARS].lower()))


def is_staged(report: Iterable[str]) -> bool:
    """Whether a test's report shows that a mock, or a line of source, made the error up."""
    return any(
        _DOUBLE.search(line) or (_THROWS.search(line) and is_transient(line)) for line in report
    )


def is_beyond_tests(message: str) -> bool:
    """Whether an outage is one that the code under test can hardly have caused."""
    return is_transient(message) or bool(_MACHINE_ONLY.search(message[:_MAX_CHARS].lower()))


def blames_surroundings(message: str) -> bool:
    """Whether an error blames the network or the machine, and not the code."""
    lower = message[:_MAX_CHARS].lower()
    return bool(_TRANSIENT.search(lower)) and not (_OWN_DOING.search(lower) or is_lasting(lower))


def broke_off(message: str, context: str) -> bool:
    """Whether `message` gives an interruption as the reason why a transfer in `context` failed."""
    return bool(_BROKE_OFF.search(message[:_MAX_CHARS].lower())) and is_failed_transfer(context)


def is_failed_transfer(message: str) -> bool:
    lower = message[-4 * _MAX_CHARS :].lower()
    return bool(_TRANSFER_FAILED.search(lower)) and not _OWN_DOING.search(lower)


def is_full_disk(message: str) -> bool:
    return bool(re.search(_FULL_DISK, message[:_MAX_CHARS].lower()))


def is_lasting(message: str) -> bool:
    """Whether one error message names a fault that a rerun will meet again."""
    return bool(_LASTING.search(message[:_MAX_CHARS].lower())) or names_failed_test(message)


def names_failed_test(line: str) -> bool:
    return bool(_FAILED_TEST.search(line, 0, _MAX_CHARS))
