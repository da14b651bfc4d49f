#include "host/sharing_trials.h"

#include <catch2/catch_test_macros.hpp>

namespace tenon::test {
namespace {

using namespace std::chrono_literals;

/// Loops on a clock that only they advance.
class Machine {
 public:
  /// Runs loops that take these times, and returns how long they took as a share of the faster way.
  double run(int loops, std::chrono::nanoseconds shared, std::chrono::nanoseconds alone,
             std::chrono::nanoseconds between = {}) {
    const auto start = time_;
    for (int loop = 0; loop < loops; ++loop) {
      trials_.run([&](bool shares) { time_ += shares ? shared : alone; }, [&] { return time_; });
      time_ += between;
    }
    return 1.0 * (time_ - start) / (loops * (std::min(shared, alone) + between));
  }

 private:
  host::SharingTrials trials_;
  host::SharingTrials::Clock::time_point time_{1h};
};

TEST_CASE("short loops run the faster way, also after the cores have moved") {
  Machine machine;
  CHECK(machine.run(1'000'000, 1300ns, 650ns) < 1.02);
  CHECK(machine.run(1'000'000, 450ns, 650ns) < 1.04);
  CHECK(machine.run(1'000'000, 1300ns, 650ns) < 1.08);
}

TEST_CASE("a few hundred tokens of a tiny model are enough to find the faster way") {
  CHECK(Machine().run(8'000, 1300ns, 650ns) < 1.1);
  CHECK(Machine().run(8'000, 450ns, 650ns) < 1.05);
}

TEST_CASE("short loops count as such however long the caller works between them") {
  CHECK(Machine().run(100'000, 3us, 1us, 5us) < 1.02);
}

TEST_CASE("long loops are never tried alone") { CHECK(Machine().run(100'000, 5us, 9us) == 1); }

TEST_CASE("loops that grow with a cache are shared again within a window") {
  Machine machine;
  machine.run(50'000, 1300ns, 650ns);
  CHECK(machine.run(10'000, 5us, 9us) < 1.05);
}

TEST_CASE("a prompt after a run of short loops is shared from its second loop on") {
  Machine machine;
  machine.run(5'000, 1300ns, 650ns);
  CHECK(machine.run(10, 100us, 200us) == 1.1);
}

}  // namespace
}  // namespace tenon::test
