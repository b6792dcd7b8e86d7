"""What the use cases share: batches, the ledger of a transaction, folds and the catalog."""
