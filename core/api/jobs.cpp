// The C interface to signing and verifying files.
#include <thread>

#include "core/api/job_options.hpp"
#include "core/api/objects.hpp"

namespace falcongpu::api {
namespace {

struct Ending {
  falcongpu_status_t status = FALCONGPU_OUT_OF_MEMORY;
  std::string message = "out of memory";
  std::string json;
};

// By the gravest of the report's errors, or failing those, of its files.
Ending ending_of(const Report& report, std::string_view command, double seconds) {
  const Tally tally = report.tally();
  const Exit exit = report.exit(tally);
  Ending ending = {FALCONGPU_OK, ""};
  report.write_json(command, seconds, tally, [&](std::string_view piece) { ending.json += piece; });
  if (exit == Exit::good) return ending;
  Explanation why = {Code::none, "the job did not finish"};
  if (const auto error = std::ranges::find(report.errors, exit, &Problem::exit);
      error != report.errors.end() && error->why.code != Code::bundle_not_written) {
    why = error->why;
  } else {
    for (std::size_t index = 0; index < report.entries.size(); ++index) {
      const Outcome& outcome = report.outcome_of(index);
      if (!outcome.why || exit_for(outcome.status) != exit) continue;
      why = {outcome.why->code,
             concat(report.entries[index].name(), ": ", name_of(outcome.status), ": ", outcome.why->detail)};
      break;
    }
  }
  ending.status = exit == Exit::rejected ? FALCONGPU_REJECTED : status_for(why.code);
  ending.message = printable(why.detail);
  return ending;
}

// A job's thread is detached, since a child of fork() could not join it.
class JobObject : public Object, public std::enable_shared_from_this<JobObject> {
 public:
  explicit JobObject(std::shared_ptr<EngineObject> engine) : engine_(std::move(engine)) {}

  void set(const char* option, const char* value) {
    const std::lock_guard lock(mutex_);
    require_new();
    try {
      options_.set(text_argument(option, "the option"), text_argument(value, "the value"));
    } catch (...) {
      lost_an_option_ = true;
      throw;
    }
  }

  // prepare(options) gives the work, which takes a Job.
  template <class Key, class Prepare>
  void start(std::string_view command, NamedKeys<Key> named, Prepare prepare) {
    const std::lock_guard lock(mutex_);
    require_new();
    require_argument(!lost_an_option_, "one of the job's options was refused");
    auto work = [named = std::move(named), action = prepare(options_)](JobObject& self, Report& report) {
      KeyRing<Key> keys;
      for (const auto& object : named.objects) keys.add(object->key);
      Engine engine(self.engine_->options(), keys.algorithms());
      Job job(engine, self.progress, report, self.stop);
      named.guard([&] { job.run([&] { action(keys, job); }); });
    };
    std::thread([pass = Pass::extend(), self = shared_from_this(), command,
                 work = std::move(work)]() mutable {
      const StackWipe wipe;
      self->run(command, std::move(work));
      self.reset();
      OPENSSL_thread_stop();  // which takes locks, and so must not wait for the thread's end
    }).detach();
    is_started_ = true;
  }

  // Null if it is still running then.
  const Ending* wait(std::optional<std::chrono::milliseconds> limit) {
    std::unique_lock lock(mutex_);
    require_argument(is_started_, "the job has not been started");
    const auto has_ended = [this] { return ending_.has_value(); };
    limit ? void(ended_.wait_for(lock, *limit, has_ended)) : ended_.wait(lock, has_ended);
    return ending_ ? &*ending_ : nullptr;
  }

  void cancel_and_wait() {
    stop.request_stop();
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [this] { return !is_started_ || ending_; });
    is_closed_ = true;
  }

  Progress progress;
  const StopSource stop = process_stop().child();

 private:
  void require_new() const {
    require_argument(!is_started_ && !is_closed_, "the job has already been started");
  }

  template <class Work>
  static Ending carry_out(JobObject& self, std::string_view command, Work work) {
    const Stopwatch stopwatch;
    Report report;
    try {
      work(self, report);
    } catch (const std::exception&) {
      report.errors.push_back({Exit::unfinished, explain_current_exception()});
    }
    note_use_of(report.backend);
    return ending_of(report, command, stopwatch.seconds());
  }

  // The work lets go of its keys before anyone learns that it has ended.
  template <class Work>
  void run(std::string_view command, Work work) noexcept {
    Ending ending;
    try {
      ending = carry_out(*this, command, std::move(work));
    } catch (const std::exception&) {
      // There is not even memory for the report.
    }
    const std::lock_guard lock(mutex_);
    ending_ = std::move(ending);
    ended_.notify_all();
  }

  std::shared_ptr<EngineObject> engine_;
  std::mutex mutex_;
  std::condition_variable ended_;
  JobOptions options_;
  bool lost_an_option_ = false;
  bool is_started_ = false;
  bool is_closed_ = false;
  std::optional<Ending> ending_;
};

std::shared_ptr<JobObject> job_at(falcongpu_job_t job) {
  return std::static_pointer_cast<JobObject>(library().jobs.at(job.id));
}

falcongpu_status_t still_running() { return tell(FALCONGPU_RUNNING, "the job is still running"); }

}  // namespace
}  // namespace falcongpu::api

using namespace falcongpu;
using namespace falcongpu::api;

falcongpu_status_t falcongpu_job_open(falcongpu_engine_t engine, falcongpu_job_t* job) {
  return call([&] {
    output(job, "the job");
    job->id = library().jobs.add(std::make_shared<JobObject>(library().engines.at(engine.id)));
  });
}

falcongpu_status_t falcongpu_job_set(falcongpu_job_t job, const char* option, const char* value) {
  return call([&] { job_at(job)->set(option, value); });
}

falcongpu_status_t falcongpu_job_start_signing(falcongpu_job_t job, const falcongpu_secret_key_t* keys,
                                               size_t key_count) {
  return call([&] {
    const NamedKeys<SecretKey> named(keys, key_count);
    std::set<std::string> files;
    for (const auto& object : named.objects) files.insert(object->file);
    files.erase("");
    job_at(job)->start("sign", named, [&files](const JobOptions& options) {
      SignRequest request = options.for_signing();
      request.key_files.assign(files.begin(), files.end());
      return [request](const SecretKeys& secret_keys, Job& started) {
        for (const std::string& path : request.key_files) warn_if_readable_by_others(path, started.report);
        sign_files(request, secret_keys, started);
      };
    });
  });
}

falcongpu_status_t falcongpu_job_start_verifying(falcongpu_job_t job, const falcongpu_public_key_t* keys,
                                                 size_t key_count) {
  return call([&] {
    job_at(job)->start("verify", NamedKeys<PublicKey>(keys, key_count), [](const JobOptions& options) {
      return std::bind_front(verify_files, options.for_verifying());
    });
  });
}

falcongpu_status_t falcongpu_job_wait(falcongpu_job_t job, int milliseconds) {
  return call([&] {
    const std::shared_ptr<JobObject> object = job_at(job);
    const Ending* const ending = object->wait(
        milliseconds < 0 ? std::nullopt : std::optional(std::chrono::milliseconds(milliseconds)));
    return ending == nullptr ? still_running() : tell(ending->status, ending->message);
  });
}

falcongpu_status_t falcongpu_job_progress(falcongpu_job_t job, falcongpu_progress_t* progress) {
  return call([&] {
    output(progress, "the progress");
    const std::shared_ptr<JobObject> object = job_at(job);
    const Progress& now = object->progress;
    const char* const stage = now.label();
    const auto at_most = [](u64 done, u64 total) { return total == 0 ? done : std::min(done, total); };
    const u64 files = now.total();
    const u64 bytes = now.total_bytes();
    *progress = {stage == nullptr ? "starting" : stage, at_most(now.done(), files), files,
                 at_most(now.bytes_done(), bytes), bytes};
  });
}

falcongpu_status_t falcongpu_job_cancel(falcongpu_job_t job) {
  return call([&] { job_at(job)->stop.request_stop(); });
}

falcongpu_status_t falcongpu_job_report(falcongpu_job_t job, char* json, size_t room, size_t* size) {
  return call([&] {
    output(size, "the size");
    const std::shared_ptr<JobObject> object = job_at(job);
    const Ending* const ending = object->wait(std::chrono::milliseconds(0));
    if (ending == nullptr) return still_running();
    if (ending->json.empty()) throw std::bad_alloc();
    copy_out(bytes_of({ending->json.c_str(), ending->json.size() + 1}), json, room, size);
    return FALCONGPU_OK;
  });
}

falcongpu_status_t falcongpu_job_close(falcongpu_job_t job) {
  return call([&] { std::static_pointer_cast<JobObject>(library().jobs.remove(job.id))->cancel_and_wait(); });
}
