#pragma once

#include "CoreMinimal.h"
#include "Subsystems/GameInstanceSubsystem.h"
#include "WorldtreeCore/Client.h"
#include "WorldtreeResult.h"
#include "WorldtreeClientSubsystem.generated.h"

DECLARE_DYNAMIC_MULTICAST_DELEGATE_TwoParams(FWorldtreeQueued, int32, Position, const FString&, Reason);

/** The player's half, for Blueprints. C++ has all of it in Core. */
UCLASS()
class WORLDTREE_API UWorldtreeClientSubsystem : public UGameInstanceSubsystem
{
	GENERATED_BODY()

public:
	virtual void Initialize(FSubsystemCollectionBase& Collection) override;

	worldtree::Client& Core() const { return *Client; }

	/** A join's place or reason has changed. */
	UPROPERTY(BlueprintAssignable, Category = "Worldtree")
	FWorldtreeQueued OnQueued;

	/** Names the manager and the player. Until then it is that of `worldtree dev`, and nobody. */
	UFUNCTION(BlueprintCallable, Category = "Worldtree")
	void Connect(const FString& Url, const FString& Token);

	/** The result has the token. Keep it: it is the guest's only key. */
	UFUNCTION(BlueprintCallable, Category = "Worldtree")
	void SignInAsGuest(FWorldtreeCallback Then);

	UFUNCTION(BlueprintCallable, Category = "Worldtree")
	void ListWorlds(const FString& Search, FWorldtreeCallback Then);

	/** Waits for a seat, and travels to its game server. */
	UFUNCTION(BlueprintCallable, Category = "Worldtree")
	void JoinWorld(const FString& Proxy, const FString& Password, const FString& CharacterName, bool bWithParty, FWorldtreeCallback Then);

	UFUNCTION(BlueprintCallable, Category = "Worldtree")
	void CancelJoin();

	UFUNCTION(BlueprintCallable, Category = "Worldtree")
	void CreateParty(FWorldtreeCallback Then);

	UFUNCTION(BlueprintCallable, Category = "Worldtree")
	void GetParty(FWorldtreeCallback Then);

	UFUNCTION(BlueprintCallable, Category = "Worldtree")
	void JoinParty(const FString& Code, FWorldtreeCallback Then);

	UFUNCTION(BlueprintCallable, Category = "Worldtree")
	void LeaveParty(FWorldtreeCallback Then);

	UFUNCTION(BlueprintCallable, Category = "Worldtree")
	void ListCharacters(const FString& Realm, FWorldtreeCallback Then);

	UFUNCTION(BlueprintCallable, Category = "Worldtree")
	void CreateCharacter(const FString& Realm, const FString& CharacterName, FWorldtreeCallback Then);

private:
	std::shared_ptr<worldtree::Client> Client;
};
