package mediator

func legacyMetadataCalls() map[uint32]metadataCall { return map[uint32]metadataCall{} }
