// How the language reports a mistake.
//
// Each operation has an overload for operands that fit, and one for each rule that is marked TENON_RULE.
// Calling the latter is an error at the caller's own line, which prints the operands' types and the rule.
// It returns a `Mistake`, which every operation absorbs, so that no second error follows.
#pragma once

#define TENON_RULE(rule) __attribute__((unavailable(rule)))

// For members, of which clang's `unavailable` does not print the template arguments. The condition mentions
// `this` so that it is checked at each call.
#ifdef __clang__
#define TENON_MEMBER_RULE(rule) __attribute__((diagnose_if(noexcept(this), rule, "error")))
#else
#define TENON_MEMBER_RULE(rule) TENON_RULE(rule)
#endif
