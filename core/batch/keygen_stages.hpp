// Key generation as two stages: many candidates are screened, and the few that pass are solved.
// The payload is one seed for each candidate.
#pragma once

#include "core/batch/batch.hpp"
#include "core/falcon/keygen/candidate.hpp"
#include "core/falcon/keygen/ntru_solve.hpp"

namespace falcongpu {

FG_HD falcon::KeccakState seed_state(const u64* seed) {
  return falcon::shake256(falcon::load_as<std::array<u64, kKeySeedWords>>(seed));
}

template <int LogN, class Basis, class Limbs, class Values, class Residues>
struct KeygenStages {
  using P = falcon::Params<LogN>;

  Basis basis;        // 4 n
  Limbs limbs;        // SolverLayout::kLimbs
  Values values;      // kBasisValues
  Residues residues;  // 2 n

  // Leaves f and g in `basis`.
  [[nodiscard]] FG_HD bool screen(falcon::ShakeReader& random) const {
    return screen_values([&random] {
      return falcon::draw_key_coefficient<LogN, falcon::OneKey>([&random] { return random.next(); });
    });
  }

  // The same for coefficients that next() gives.
  template <class Next>
  [[nodiscard]] FG_HD bool screen_values(Next next) const {
    return falcon::draw_short_pair<LogN>(next, basis) &&
           falcon::is_usable_pair<LogN>(basis, values, residues);
  }

  // Completes the f and g in `basis` and encodes the pair of keys.
  [[nodiscard]] FG_HD AttemptResult solve(u64* key_pair) const {
    falcon::NtruSolver<LogN, Limbs, Values> solver(limbs, values);
    solver.solve([this](int j) { return i32{basis[j]}; });
    return finish([&solver](int j) { return solver.solution(j); }, key_pair);
  }

  // The same, given the solver's answer.
  template <class Solution>
  [[nodiscard]] FG_HD AttemptResult finish(Solution solution, u64* key_pair) const {
    const bool solved = falcon::take_solution<LogN>(solution, basis, values);
    const Residues h = residues + P::kN;
    // Both verdicts are true of every pair that is kept.
    if (!falcon::made_public(solved) ||
        !falcon::made_public(falcon::derive_multiplier<LogN>(basis, h, residues)))
      return AttemptResult::retry;
    falcon::coefficients_of<LogN>(h, residues);
    u8* const out = reinterpret_cast<u8*>(key_pair);
    falcon::encode_secret_key<LogN>(basis, out);
    falcon::encode_public_key<LogN>(residues, out + P::kSecretBytes);
    falcon::make_public(out + P::kSecretBytes, P::kPublicBytes);  // it is the public key
    return AttemptResult::done;
  }
};

}  // namespace falcongpu
