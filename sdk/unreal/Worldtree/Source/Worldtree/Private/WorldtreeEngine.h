#pragma once

#include "CoreMinimal.h"
#include "WorldtreeCore/Transport.h"
#include "WorldtreeResult.h"

/** Converts between the core's types and the engine's. */
namespace WorldtreeEngine
{
	inline std::string ToCore(const FString& Text) { return TCHAR_TO_UTF8(*Text); }
	inline FString ToEngine(const std::string& Text) { return UTF8_TO_TCHAR(Text.c_str()); }

	worldtree::Callback ToCore(const FWorldtreeCallback& Then);

	/** Tells Then if the text is not JSON. */
	std::optional<worldtree::Json> ParseOrRefuse(const FString& Json, const FWorldtreeCallback& Then);

	/** The travel URL that takes a ticket to a seat's game server. */
	FString TravelUrl(const worldtree::Json& Seat, const worldtree::Json& Ticket);

	/** Runs Action on the game thread after some seconds, unless Owner has gone by then. */
	void After(UObject* Owner, double Seconds, std::function<void()> Action);

	worldtree::Transport MakeTransport(UObject* Owner);
}
