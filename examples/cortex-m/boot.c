/* A bootloader's check. The slot holds a size, and then that many bytes: the image with its signature
 * appended. */
#include <falcongpu_verify.h>

#include "board.h"
#include "public_key.h"

struct slot {
  uint32_t size;
  uint8_t image[];
};

static falcongpu_verdict check(const struct slot* slot) {
  enum { kPage = 256 };
  if (slot->size < FALCONGPU_PADDED_SIGNATURE_SIZE ||
      slot->size > (uintptr_t)slot_end - (uintptr_t)slot->image)
    return FALCONGPU_MALFORMED;
  const size_t size = slot->size - FALCONGPU_PADDED_SIGNATURE_SIZE;
  falcongpu_verifier verifier;
  falcongpu_verify_init(&verifier, falcongpu_public_key, sizeof falcongpu_public_key, slot->image + size,
                        FALCONGPU_PADDED_SIGNATURE_SIZE);
  for (size_t at = 0; at < size; at += kPage)
    falcongpu_verify_update(&verifier, slot->image + at, size - at < kPage ? size - at : kPage);
  return falcongpu_verify_finish(&verifier);
}

int main(void) {
  if (check((const struct slot*)slot_start) != FALCONGPU_VALID) {
    board_print("image refused\n");
    return 1;
  }
  board_print("image accepted, with ");
  board_print_number(board_stack_bytes());
  board_print(" bytes of RAM\n");
  return 0;
}
