# Writes the events that ecosystems/events.py reads. It loads no library, not even json, so that
# it neither picks a gem's version before Bundler does nor supplies what the project forgot.
module RedproofRecord
  # Taken now, because tests replace the environment and the file system.
  FOLDER = ENV["REDPROOF_RUN"]
  INSIDE_A_SESSION = ENV["REDPROOF_RECORDING"] == FOLDER
  FILES = File

  def self.write(runner, event, test = "", source: "", error: nil, planned: 0)
    return if INSIDE_A_SESSION

    ENV["REDPROOF_RECORDING"] = FOLDER if event == "session"
    fields = { event: event, test: test, source: source, error: error && error.message[0, 8000] }
    line = "{#{fields.map { |name, value| %("#{name}":#{quote(value)}) }.join(",")},\"planned\":#{planned}}\n"
    FILES.open("#{FOLDER}/#{runner}-#{Process.pid}.events", "ab") { |file| file.write(line) }
  rescue StandardError
    nil # a recording with no end counts as unfinished
  end

  def self.quote(text)
    text = text.to_s.dup.force_encoding("UTF-8").scrub
    %("#{text.gsub(/["\\\x00-\x1f]/) { |char| format("\\u%04x", char.ord) }}")
  end
end
