// Draws the attention operators' models, for the families in attention.cc.
#pragma once

#include "selftest/families/families.h"

namespace samebit::diagnose {

void draw_standard_attention(Generator& draw);
void draw_group_query_attention(Generator& draw);
void draw_multi_head_attention(Generator& draw);
void draw_rotary_embedding(Generator& draw);

}  // namespace samebit::diagnose
