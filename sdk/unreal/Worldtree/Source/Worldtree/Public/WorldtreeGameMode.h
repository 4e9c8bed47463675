#pragma once

#include "CoreMinimal.h"
#include "GameFramework/GameModeBase.h"
#include "WorldtreeCore/Server.h"
#include "WorldtreeResult.h"
#include "WorldtreeGameMode.generated.h"

/** Admits, saves, evicts and drains players. Outside the wrapper, as in the editor, it lets everybody in. */
UCLASS()
class WORLDTREE_API AWorldtreeGameMode : public AGameModeBase
{
	GENERATED_BODY()

public:
	virtual void StartPlay() override;
	virtual void PreLoginAsync(const FString& Options, const FString& Address, const FUniqueNetIdRepl& UniqueId,
		const FOnPreLoginCompleteDelegate& OnComplete) override;
	virtual void Logout(AController* Exiting) override;

	/** False if the game loads saves first, and then calls MarkReady itself. */
	UPROPERTY(EditDefaultsOnly, Category = "Worldtree")
	bool bReadyAtStart = true;

	/** Seconds that an admitted player has to load the map. */
	UPROPERTY(EditDefaultsOnly, Category = "Worldtree")
	float ArrivalTimeout = 180.f;

	UFUNCTION(BlueprintCallable, Category = "Worldtree")
	void MarkReady();

	/** Who the player is, and their save as JSON: null for a newcomer. */
	UFUNCTION(BlueprintNativeEvent, Category = "Worldtree")
	void OnAdmitted(AController* Controller, const FString& PlayerId, const FString& Json);

	/** The player's save as JSON, or empty to keep the old one. In Logout their pawn has gone already. */
	UFUNCTION(BlueprintNativeEvent, Category = "Worldtree")
	FString GetPlayerSave(AController* Controller);

	/** Write the world's saves here. The instance ends once they and the players' have been answered. */
	UFUNCTION(BlueprintNativeEvent, Category = "Worldtree")
	void OnDrain(const FString& Reason);

	UFUNCTION(BlueprintCallable, Category = "Worldtree")
	void SavePlayer(AController* Controller, FWorldtreeCallback Then);

	/** Sends a player to another zone or, with Proxy, another world of the realm. */
	UFUNCTION(BlueprintCallable, Category = "Worldtree")
	void TravelPlayer(APlayerController* Controller, const FString& Zone, const FString& Proxy, FWorldtreeCallback Then);

protected:
	virtual FString InitNewPlayer(APlayerController* NewPlayerController, const FUniqueNetIdRepl& UniqueId,
		const FString& Options, const FString& Portal) override;

private:
	worldtree::Server* FindServer() const;
	worldtree::PlayerSave SaveOf(AController* Controller);
	void EndVisit(AController* Controller, bool bReconnect);
	void Dismiss(const worldtree::Visit& Visit, const std::string& Reason);
	void Drain(const std::string& Reason);

	/** The admissions of those who are still loading the map, by ticket. FString's keys would ignore letter case. */
	std::map<std::string, worldtree::Json> Arriving;
	std::map<AController*, worldtree::Visit> Visits;
	bool bDraining = false;
};
