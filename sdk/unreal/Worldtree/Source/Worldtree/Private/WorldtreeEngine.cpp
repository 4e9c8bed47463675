#include "WorldtreeEngine.h"

#include "Containers/Ticker.h"
#include "HttpModule.h"
#include "Interfaces/IHttpRequest.h"
#include "Interfaces/IHttpResponse.h"

namespace WorldtreeEngine
{
	worldtree::Callback ToCore(const FWorldtreeCallback& Then)
	{
		return [Then](const worldtree::Result& From)
		{
			FWorldtreeResult Result;
			Result.Code = ToEngine(From.code);
			Result.Detail = ToEngine(From.detail);
			Result.Json = ToEngine(From.body.Dump());
			Then.ExecuteIfBound(Result);
		};
	}

	std::optional<worldtree::Json> ParseOrRefuse(const FString& Json, const FWorldtreeCallback& Then)
	{
		std::optional<worldtree::Json> Parsed = worldtree::JsonReader::Parse(ToCore(Json));
		if (!Parsed)
		{
			ToCore(Then)(worldtree::Result::Failure("invalid", "that is not JSON; text goes in double quotes"));
		}
		return Parsed;
	}

	FString TravelUrl(const worldtree::Json& Seat, const worldtree::Json& Ticket)
	{
		const std::string Host = Seat["connection"]["host"].AsString();
		const std::string Port = Seat["connection"]["ports"]["game"].Dump();
		const bool bIpv6 = Host.find(':') != std::string::npos;
		return ToEngine((bIpv6 ? "[" + Host + "]" : Host) + ":" + Port + "?ticket=" + Ticket.AsString());
	}

	void After(UObject* Owner, double Seconds, std::function<void()> Action)
	{
		FTSTicker::GetCoreTicker().AddTicker(FTickerDelegate::CreateWeakLambda(Owner, [Action](float)
		{
			Action();
			return false;
		}), static_cast<float>(Seconds));
	}

	static void Process(UObject* Owner, const worldtree::Request& From, const std::function<void(worldtree::Response)>& Then)
	{
		const auto Request = FHttpModule::Get().CreateRequest();
		Request->SetVerb(ToEngine(From.method));
		Request->SetURL(ToEngine(From.url));
		for (const auto& Header : From.headers)
		{
			Request->SetHeader(ToEngine(Header.first), ToEngine(Header.second));
		}
		Request->SetContent(TArray<uint8>(reinterpret_cast<const uint8*>(From.body.data()), static_cast<int32>(From.body.size())));
		Request->SetTimeout(static_cast<float>(From.timeout));
		Request->SetActivityTimeout(static_cast<float>(From.timeout));
		Request->OnProcessRequestComplete().BindWeakLambda(Owner, [Then](FHttpRequestPtr, FHttpResponsePtr Answer, bool bConnected)
		{
			worldtree::Response Response;
			if (bConnected && Answer.IsValid())
			{
				Response.status = Answer->GetResponseCode();
				Response.body.assign(reinterpret_cast<const char*>(Answer->GetContent().GetData()), Answer->GetContent().Num());
				Response.retry_after = FCString::Atoi64(*Answer->GetHeader(TEXT("Retry-After")));
				Response.revision = FCString::Atoi64(*Answer->GetHeader(TEXT("Worldtree-Revision")));
			}
			Then(MoveTemp(Response));
		});
		Request->ProcessRequest();
	}

	worldtree::Transport MakeTransport(UObject* Owner)
	{
		return [Owner](worldtree::Request Request, std::function<void(worldtree::Response)> Then)
		{
			After(Owner, Request.delay, [Owner, Request, Then] { Process(Owner, Request, Then); });
		};
	}
}
