// A job's options by name, as falcongpu(3) lists them.
#pragma once

#include "core/jobs/sign.hpp"
#include "core/jobs/verify.hpp"

namespace falcongpu::api {

// It throws on anything that it does not understand, since a check that was asked for must not be left out.
class JobOptions {
 public:
  void set(std::string_view name, std::string_view value);

  [[nodiscard]] SignRequest for_signing() const;
  [[nodiscard]] VerifyRequest for_verifying() const;

 private:
  std::vector<std::pair<std::string, std::string>> given_;
};

}  // namespace falcongpu::api
