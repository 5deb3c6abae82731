require_relative "../redproof_record"

module Minitest
  class RedproofReporter < AbstractReporter
    def start
      RedproofRecord.write("minitest", "session")
    end

    def prerecord(owner, name)
      RedproofRecord.write("minitest", "started", "#{owner.name}##{name}")
    end

    def record(result)
      status = result.skipped? ? "skipped" : (result.passed? ? "passed" : "failed")
      owner = result.respond_to?(:klass) ? result.klass : result.class.name
      error = status == "failed" ? result.failure : nil
      RedproofRecord.write("minitest", status, "#{owner}##{result.name}", error: error)
    end

    def report
      RedproofRecord.write("minitest", "finished")
    end
  end

  def self.plugin_redproof_init(_options)
    reporter << RedproofReporter.new
  end
end
