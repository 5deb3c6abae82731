# Listens inside the reporter: asking for it, or adding a formatter, would change what RSpec prints.
require_relative "redproof_record"
require "rspec/core"
require "rspec/core/reporter"

module RedproofRSpec
  STATUSES = { example_passed: "passed", example_failed: "failed", example_pending: "skipped" }
  BROKEN = /(?:error occurred while loading|While loading) (\S+?)\.?\s|error occurred in an? (\S+)/

  def notify(event, notification)
    example = notification.example if STATUSES.key?(event) || event == :example_started
    is_named = example && !example.metadata[:description_args].to_a.empty?
    if event == :example_started
      RedproofRecord.write("rspec", "started", example.full_description.strip) if is_named
    elsif example
      place = is_named ? example.metadata[:rerun_file_path] : example.id
      status = RSpec.configuration.dry_run? ? "skipped" : STATUSES[event]
      error = status == "failed" ? example.exception : nil
      RedproofRecord.write("rspec", status, example.full_description.strip, source: place, error: error)
      if status == "passed" && !is_named
        # Its matcher names it. Had it raised before that, it would have only its group's name.
        RedproofRecord.write("rspec", "alias", example.example_group.metadata[:full_description])
      end
    elsif event == :message && (found = BROKEN.match(notification.message.to_s.scrub))
      RedproofRecord.write("rspec", "broken", found[1] || found[2])
    elsif event == :start
      RedproofRecord.write("rspec", "session", planned: notification.count)
    elsif event == :close
      RedproofRecord.write("rspec", "finished")
    end
    super
  end
end

RSpec::Core::Reporter.prepend(RedproofRSpec)
