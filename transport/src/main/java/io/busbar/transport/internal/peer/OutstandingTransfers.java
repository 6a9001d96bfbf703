package io.busbar.transport.internal.peer;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.agrona.collections.ArrayListUtil;

/** The transfers with one peer that have not ended. Guarded by the shard's lock. */
final class OutstandingTransfers {
  private final ArrayList<PeerTransfer> transfers = new ArrayList<>();

  boolean isEmpty() {
    return transfers.isEmpty();
  }

  void add(PeerTransfer transfer) {
    transfer.slot = transfers.size();
    transfers.add(transfer);
  }

  void remove(PeerTransfer transfer) {
    transfers.get(transfers.size() - 1).slot = transfer.slot;
    ArrayListUtil.fastUnorderedRemove(transfers, transfer.slot);
  }

  void abort(Predicate<PeerTransfer> which, IOException reason) {
    for (PeerTransfer transfer : List.copyOf(transfers)) {
      if (!transfer.isDone() && which.test(transfer)) {
        transfer.abort(reason);
      }
    }
  }
}
