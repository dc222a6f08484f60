// Where a queue's time went in one frame, and what its kernels counted.
#pragma once

namespace treadle {

constexpr int kLedgerEntries = 32;
constexpr int kWaitingStage = 0, kTransferStage = 1, kFirstOwnStage = 2;
constexpr int kFirstPeak = 24;  // counts from here on keep the greatest value, and the others the sum

struct Ledger {
    long long last;  // when the last launch ended, in nanoseconds
    long long nanoseconds[kLedgerEntries];
    long long counts[kLedgerEntries];
};

}  // namespace treadle
