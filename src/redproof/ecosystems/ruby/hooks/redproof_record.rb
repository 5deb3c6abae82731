# Writes the events that runners/recording.py reads. It loads no library, not even json, so that
# it neither picks a gem's version before Bundler does nor supplies what the project forgot.
module RedproofRecord
  # Taken now, because tests replace the environment and the file system.
  FOLDER = ENV["REDPROOF_RUN"]
  FILES = File

  def self.write(runner, event, test = "", path = "")
    return unless FOLDER

    line = %({"event":"#{event}","test":#{quote(test)},"path":#{quote(path)}}\n)
    FILES.open("#{FOLDER}/#{runner}-#{Process.pid}.jsonl", "ab") { |file| file.write(line) }
  rescue SystemCallError
    nil # a recording with no end counts as unfinished
  end

  def self.quote(text)
    text = text.to_s.dup.force_encoding("UTF-8").scrub
    %("#{text.gsub(/["\\\x00-\x1f]/) { |char| format("\\u%04x", char.ord) }}")
  end
end
