#include "core/stores/losses.hpp"

#include "core/base/text.hpp"

namespace falcongpu {

void Losses::add(Code code, std::string what, std::string_view place) {
  const std::lock_guard lock(mutex_);
  Loss& loss = all_.try_emplace(std::move(what), Loss{code, 0}).first->second;
  if (loss.count++ == 0 || place < loss.first_place) loss.first_place = place;
}

void Losses::compare(std::string_view old_note, const Validity& old, const Terms& terms,
                     std::string_view place) {
  const Validity& now = terms.validity;
  if (!old_note.empty() && terms.note.empty())
    add(Code::dropped_note, "dropped the note " + excerpt(old_note), place);
  if (old.serial && !now.serial) add(Code::dropped_serial, concat("dropped the serial ", *old.serial), place);
  if (now.serial && now.serial < old.serial)
    add(Code::lowered_serial, concat("lowered the serial from ", *old.serial, " to ", *now.serial), place);
  if (old.expires && !now.expires)
    add(Code::dropped_expiry, concat("dropped the expiry ", old.expires->text()), place);
}

void Losses::warn(Warnings& warnings) const {
  for (const auto& [what, loss] : all_) {
    const std::string others =
        loss.count == 1 ? "" : concat(" and ", counted(loss.count - 1, "more signature"));
    warnings.add({loss.code, concat(loss.first_place, others, ": ", what)});
  }
}

}  // namespace falcongpu
